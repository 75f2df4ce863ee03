<?xml version="1.0" encoding="UTF-8"?>
<!-- Sequences whose length is known while importing: each becomes a SequenceConstruct, which its
     readers take apart. Any other sequence stays opaque. -->
<rules phase="import">
  <operator name="onnx.SequenceConstruct" doc="A sequence of its inputs."><input>xs...</input></operator>
  <function name="position(at, count)">
    i = value(Reshape(at, []));
    i if i >= 0 else i + count
  </function>

  <rule name="onnx-sequence-start" shared="allow" doc="The first element of a sequence.">
    <match>onnx.SequenceInsert(onnx.SequenceEmpty(**_), x, at?)</match>
    <emit>onnx.SequenceConstruct(x)</emit>
  </rule>
  <rule name="onnx-sequence-insert" shared="allow" doc="A sequence with one more element.">
    <match>onnx.SequenceInsert(onnx.SequenceConstruct(xs...), x, at?)</match>
    <where>not present(at) or position(at, len(xs)) in range(len(xs) + 1)</where>
    <emit>
      i = position(at, len(xs)) if present(at) else len(xs);
      onnx.SequenceConstruct(xs[:i]..., x, xs[i:]...)
    </emit>
  </rule>
  <rule name="onnx-sequence-erase" shared="allow" doc="A sequence with one element less.">
    <match>onnx.SequenceErase(onnx.SequenceConstruct(xs...), at?)</match>
    <where>(position(at, len(xs)) if present(at) else 0) in range(len(xs))</where>
    <emit>
      i = position(at, len(xs)) if present(at) else len(xs) - 1;
      onnx.SequenceConstruct(xs[:i]..., xs[i + 1:]...)
    </emit>
  </rule>
  <rule name="onnx-sequence-at" shared="allow" doc="An element at a constant position.">
    <match>onnx.SequenceAt(onnx.SequenceConstruct(xs...), at: const)</match>
    <where>position(at, len(xs)) in range(len(xs))</where>
    <emit>xs[position(at, len(xs))]</emit>
  </rule>
  <rule name="onnx-sequence-length" shared="allow" doc="The number of elements.">
    <match>onnx.SequenceLength(onnx.SequenceConstruct(xs...))</match>
    <emit>const(len(xs), i64)</emit>
  </rule>
  <rule name="onnx-concat-from-sequence" shared="allow" doc="A Concat of the elements.">
    <match>onnx.ConcatFromSequence(onnx.SequenceConstruct(xs...), axis=a, new_axis=stack?)</match>
    <where>len(xs) > 0</where>
    <emit>Concat([Unsqueeze(x, [a]) if default(stack, 0) != 0 else x for x in xs]..., axis=a)</emit>
  </rule>

  <!-- What a loop appends to a sequence, one element a turn, is stacked by a rule in C. -->
  <operator name="onnx.ScanSequence" doc="The sequence of a tensor's rows."><input>x</input></operator>
  <rule name="onnx-concat-from-rows" shared="allow" doc="Moves the stacking axis, or merges it with another.">
    <match>onnx.ConcatFromSequence(onnx.ScanSequence(x), axis=given, new_axis=stack?)</match>
    <emit>
      merged = default(stack, 0) == 0;
      a = axis(given, rank(x) - int(merged));
      y = stacked_along(x, a);
      reshaped(y, [shape(y)[:a]..., shape(y)[a] * shape(y)[a + 1], shape(y)[a + 2:]...]) if merged else y
    </emit>
  </rule>
  <rule name="onnx-row-at" shared="allow" doc="An element is a row.">
    <match>onnx.SequenceAt(onnx.ScanSequence(x), at)</match>
    <emit>Gather(x, Reshape(at, []))</emit>
  </rule>
  <rule name="onnx-row-count" shared="allow" doc="The number of rows.">
    <match>onnx.SequenceLength(onnx.ScanSequence(x))</match>
    <emit>extent(x, 0)</emit>
  </rule>

  <!-- A split into pieces of one size, of which the last may be shorter. -->
  <function name="piece_size(size)">Reshape(as_type(size, i64), [1]) if present(size) else const([1], i64)</function>
  <function name="piece_count(x, size, a)">
    Reshape((extent(x, a) + piece_size(size) - 1) / piece_size(size), [])
  </function>
  <rule name="onnx-piece-at" shared="allow" doc="One of equal pieces is a Slice.">
    <match>onnx.SequenceAt(onnx.SplitToSequence(x, size?, axis=given?, keepdims=keep?), at)</match>
    <where>not present(size) or rank(size) == 0</where>
    <emit>
      a = default(given, 0);
      i = Reshape(as_type(at, i64), []);
      start = Gather(counting(piece_count(x, size, a)), i) * piece_size(size);
      Gather(x, i, axis=a) if not present(size) and default(keep, 1) == 0
      else Slice(x, start, start + piece_size(size), [a])
    </emit>
  </rule>
  <rule name="onnx-piece-count" shared="allow" doc="The number of equal pieces.">
    <match>onnx.SequenceLength(onnx.SplitToSequence(x, size?, axis=a?, keepdims=keep?))</match>
    <where>not present(size) or rank(size) == 0</where>
    <emit>piece_count(x, size, default(a, 0))</emit>
  </rule>
  <rule name="onnx-split-to-sequence" doc="Pieces of listed sizes are Slices.">
    <match>onnx.SplitToSequence(x, sizes: [count], axis=a?, keepdims=keep?)</match>
    <emit>
      ends = CumSum(as_type(sizes, i64), 0);
      starts = ends - as_type(sizes, i64);
      onnx.SequenceConstruct([Slice(x, Gather(starts, [i]), Gather(ends, [i]), [default(a, 0)])
                              for i in range(count)]...)
    </emit>
  </rule>

  <rule name="onnx-optional-get" shared="allow" doc="The element that was just wrapped.">
    <match>onnx.OptionalGetElement(onnx.Optional(x, **_))</match>
    <emit>x</emit>
  </rule>
  <rule name="onnx-optional-has" shared="allow" doc="Whether something was just wrapped.">
    <match>onnx.OptionalHasElement(onnx.Optional(x?, **_))</match>
    <emit>const(1 if present(x) else 0, bool)</emit>
  </rule>
  <!-- Only a tensor has an element type. -->
  <rule name="onnx-optional-get-tensor" doc="A tensor is its own element.">
    <match>onnx.OptionalGetElement(x)</match>
    <where>known(dtype(x))</where>
    <emit>x</emit>
  </rule>
  <rule name="onnx-optional-has-tensor" doc="A tensor is there, and an absent input is not.">
    <match>onnx.OptionalHasElement(x?)</match>
    <where>not present(x) or known(dtype(x))</where>
    <emit>const(1 if present(x) else 0, bool)</emit>
  </rule>
</rules>
