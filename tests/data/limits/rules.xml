<?xml version="1.0" encoding="iso-8859-1"?>
<rules phase="simplify">
  <!-- A comment. -->
  <rule name="shift" priority="10" doc="Doubles what it reads.">
    <match>Elu(x, alpha=a)</match>
    <where>a &lt; 0.25</where>
    <emit>x + a * 1.5</emit>
  </rule>
</rules>
