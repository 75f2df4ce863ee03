<rules phase="sparsify">
  <operator name="acme.Sums" doc="Sums of groups of rows.">
    <input><![CDATA[a: csr<t>[m, k]]]></input>
    <input>bias?</input>
    <attribute name="group" type="int" default="1"/>
    <ignore name="debug"/>
    <result>dense&lt;t>[m // group, k]</result>
  </operator>
  <rule name="sums">
    <match>MatMul(a: csr[m, k], x)</match>
    <emit>acme.Sums(a, group=1) * ReduceSum(x)</emit>
  </rule>
  <rule name="swish" priority="3">
    <match>Mul(x: [m, k], Sigmoid(x))</match>
    <where>k % 2 == 0 and not is_sparse(x)</where>
    <emit>(l, r) = Split(x, [k // 2, k - k // 2], axis=1); y = Concat(l, r, axis=-1); y / (1 + Exp(-y))</emit>
    <example expect="[[0, 0]]">x = [[0, 0]]</example>
  </rule>
</rules>
