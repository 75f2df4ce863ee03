<?xml version="1.0" encoding="UTF-8"?>
<!-- GELU is x * (1 + t) / 2, where t is an Erf or a Tanh. The first three rules move the half to the
     end, so that each spelling of t needs only one rule. -->
<rules phase="simplify">
  <rule name="gelu-half-first" priority="-5" for="f in Erf, Tanh" doc="Moves the half of (x / 2) * (1 + t) to the end.">
    <match>x * 0.5 * (p = f(u) + 1)</match>
    <emit>x * p * 0.5</emit>
  </rule>

  <rule name="gelu-half-inside" priority="-5" for="f in Erf, Tanh" doc="Moves the half of x * ((1 + t) / 2) to the end.">
    <match>x * ((p = f(u) + 1) * 0.5)</match>
    <emit>x * p * 0.5</emit>
  </rule>

  <rule name="gelu-half-spread" priority="-5" for="f in Erf, Tanh" doc="Moves the half of x * (t / 2 + 1 / 2) to the end.">
    <match>x * ((t = f(u)) * 0.5 + 0.5)</match>
    <emit>x * (t + 1) * 0.5</emit>
  </rule>

  <rule name="gelu-erf" priority="-5" doc="GELU with Erf."
        for="scale, c, halve, h in (Div, 1.4142135623730951, Mul, 0.5), (Mul, 0.7071067811865476, Mul, 0.5),
                                   (Div, 1.4142135623730951, Div, 2), (Mul, 0.7071067811865476, Div, 2)">
    <match>halve(x * (Erf(scale(x, c)) + 1), h)</match>
    <emit>Gelu(x)</emit>
  </rule>

  <rule name="gelu-erfc" priority="-5" for="scale, c in (Div, 1.4142135623730951), (Mul, 0.7071067811865476)"
        doc="GELU with Erfc, as Keras writes it.">
    <match>x * 0.5 * (1 - Erf(scale(-x, c)))</match>
    <emit>Gelu(x)</emit>
  </rule>

  <rule name="gelu-tanh-power" priority="-5" doc="GELU with Tanh, and the cube as a power.">
    <match>x * (Tanh((x + Pow(x, 3) * 0.044715) * 0.7978845608028654) + 1) * 0.5</match>
    <emit>Gelu(x, approximate="tanh")</emit>
  </rule>

  <rule name="gelu-tanh-product" priority="-5" for="square, p in (Mul, x), (Pow, 2)"
        doc="GELU with Tanh, and the cube as a product.">
    <match>x * (Tanh((x + square(x, p) * x * 0.044715) * 0.7978845608028654) + 1) * 0.5</match>
    <emit>Gelu(x, approximate="tanh")</emit>
  </rule>

  <rule name="gelu-tanh-running-product" priority="-5" doc="GELU with Tanh, and the cube's factor first.">
    <match>x * (Tanh((x + 0.044715 * x * x * x) * 0.7978845608028654) + 1) * 0.5</match>
    <emit>Gelu(x, approximate="tanh")</emit>
  </rule>

  <rule name="gelu-tanh-factored" priority="-5" for="a, b in (0.044715, x), (x, 0.044715)"
        doc="GELU with Tanh, and x taken out of the polynomial.">
    <match>x * (Tanh(x * 0.7978845608028654 * (x * a * b + 1)) + 1) * 0.5</match>
    <emit>Gelu(x, approximate="tanh")</emit>
  </rule>
</rules>
