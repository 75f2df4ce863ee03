<?xml version="1.0" encoding="UTF-8"?>
<!-- Attention and its company: ONNX's, and the fused operators that ONNX Runtime's optimiser leaves.
     Heads are [batch, heads, length, width] throughout. -->
<rules phase="import">
  <function name="split_heads(x, heads)">
    width = shape(x)[2] // heads if known(shape(x)[2] // heads) else -1;
    Transpose(Reshape(x, [0, 0, heads, width]), perm=[0, 2, 1, 3])
  </function>
  <function name="as_heads(x, heads)">split_heads(x, heads) if rank(x) == 3 else x</function>
  <function name="merge_heads(x)">
    reshaped(Transpose(x, perm=[0, 2, 1, 3]), [shape(x)[0], shape(x)[2], shape(x)[1] * shape(x)[3]])
  </function>
  <function name="after_past(past, x)">Concat(past, x, axis=2) if present(past) else x</function>
  <!-- Several heads of q may share one of x. -->
  <function name="for_each_query(x, q)">
    x if proved(shape(x)[1] == shape(q)[1]) else
    Gather(x, counting(extent(q, 1)) / (extent(q, 1) / extent(x, 1)), axis=1)
  </function>
  <function name="attention_scores(q, k, scale)">
    factor = scale if default(scale, 0) != 0 else
             typed_like(Reciprocal(Sqrt(Cast(extent(q, 3), to=f32))), q);
    MatMul(q * factor, Transpose(for_each_query(k, q), perm=[0, 1, 3, 2]))
  </function>
  <function name="capped(scores, cap)">Tanh(scores / cap) * cap if default(cap, 0) > 0 else scores</function>
  <function name="key_positions(k)">counting(extent(k, 2))</function>
  <function name="query_positions(q, offset)">Unsqueeze(counting(extent(q, 2)), [1]) + offset</function>
  <function name="per_sample(x)">Reshape(as_type(x, i64), [-1, 1, 1, 1])</function>
  <function name="both(a, b)">And(a, b) if present(a) and present(b) else default(a, b)</function>
  <function name="penalty(allowed, amount, q)">Where(allowed, like(0, q), amount) if present(allowed) else _</function>

  <!-- A mask that is shorter than the keys hides the rest, but in opset 23 it broadcasts. -->
  <rule name="onnx-attention" doc="Scaled dot-product attention; a query that sees no key gives zeros.">
    <match>
      onnx.Attention(query, key, value, mask?, past_key?, past_value?, lengths?, is_causal=causal?,
                     q_num_heads=heads?, kv_num_heads=kv_heads?, scale=scale?, softcap=cap?,
                     softmax_precision=precision?, qk_matmul_output_mode=stage?,
                     left_window_size=left?, right_window_size=right?, opset=old?)
    </match>
    <where>rank(query) == 4 or (present(heads) and present(kv_heads))</where>
    <emit>
      q = as_heads(query, heads);
      k = after_past(past_key, as_heads(key, kv_heads));
      v = after_past(past_value, as_heads(value, kv_heads));
      j = key_positions(k);
      i = query_positions(q, extent(past_key, 2) if present(past_key) else
                             per_sample(lengths) - extent(q, 2) if present(lengths) else 0);
      allowed = both(both(LessOrEqual(j, i) if default(causal, 0) != 0 else _,
                          Less(j, per_sample(lengths)) if present(lengths) else _),
                     both(GreaterOrEqual(j, i - left) if default(left, -1) >= 0 else _,
                          LessOrEqual(j, i + right) if default(right, -1) >= 0 else _));
      given = _ if not present(mask) else penalty(mask, -inf, q) if dtype(mask) == bool else typed_like(mask, q);
      padded = given if not present(mask) or present(old) or proved(shape(mask)[-1] == shape(k)[2]) else
               Pad(given, Concat([0], Shape(k, start=2, end=3) - Shape(mask, start=-1), axis=0), -inf, [-1]);
      raw = attention_scores(q, k, scale);
      limited = capped(raw, cap);
      biased = plus(plus(limited, padded), penalty(allowed, -inf, q));
      weights = typed_like(Softmax(as_type(biased, default(precision, dtype(q)))), q);
      p = Where(Equal(ReduceMax(biased, [-1]), -inf), 0, weights) if present(mask) or present(allowed) else weights;
      y = MatMul(p, for_each_query(v, q));
      merge_heads(y) if rank(query) == 3 else y, k, v, [raw, limited, biased, p][default(stage, 0)]
    </emit>
  </rule>

  <!-- Rotates pairs among the first features of each head, by angles [batch, length, pairs]. -->
  <function name="rotated(x, cosines, sines, interleaved)">
    c = Unsqueeze(cosines, [1]);
    s = Unsqueeze(sines, [1]);
    pairs = Shape(c, start=-1);
    end = pairs * 2;
    a = Slice(x, [0], end, [3], [2]) if interleaved else Slice(x, [0], pairs, [3]);
    b = Slice(x, [1], end, [3], [2]) if interleaved else Slice(x, pairs, end, [3]);
    parts = [a * c - b * s, a * s + b * c];
    turned = Concat(parts..., axis=3) if not interleaved else
             Reshape(Concat([Unsqueeze(p, [4]) for p in parts]..., axis=4), Concat([0, 0, 0], end, axis=0));
    turned if proved(2 * shape(c)[3] == shape(x)[3]) else
    Concat(turned, Slice(x, end, Shape(x, start=3), [3]), axis=3)
  </function>
  <function name="rotated_at(x, cosines, sines, positions, interleaved)">
    rotated(x, Gather(cosines, positions), Gather(sines, positions), interleaved)
  </function>
  <rule name="onnx-rotary-embedding" doc="Rotates pairs of features by their position.">
    <match>
      onnx.RotaryEmbedding(x, cosines, sines, positions?, interleaved=mixed?, num_heads=heads?,
                           rotary_embedding_dim=width?)
    </match>
    <where>rank(x) == 4 or default(heads, 0) > 0</where>
    <emit>
      interleaved = default(mixed, 0) != 0;
      y = rotated_at(as_heads(x, heads), cosines, sines, positions, interleaved) if present(positions)
          else rotated(as_heads(x, heads), cosines, sines, interleaved);
      merge_heads(y) if rank(x) == 3 else y
    </emit>
  </rule>
  <rule name="onnx-ms-rotary-embedding" doc="The same, where one position may stand for a run from it.">
    <match>
      com.microsoft.RotaryEmbedding(x, positions, cosines: [_, pairs], sines, interleaved=mixed?, num_heads=given?,
                                    rotary_embedding_dim=width?, is_packed_batching=packed?, scale=scale?)
    </match>
    <where>default(packed, 0) == 0 and default(scale, 1) == 1</where>
    <emit>
      h = x if rank(x) == 4 else
          split_heads(x, given if default(given, 0) > 0 else shape(x)[2] // (2 * pairs));
      at = positions if rank(positions) == 2 else Unsqueeze(counting(extent(h, 2)) + positions, [0]);
      y = rotated_at(h, cosines, sines, at, default(mixed, 0) != 0);
      merge_heads(y) if rank(x) == 3 else y
    </emit>
  </rule>

  <!-- A mask is the length of each sample, or has a 1 for each key that is seen. -->
  <function name="seen_keys(mask, k)">
    _ if not present(mask) else
    Greater(Unsqueeze(mask, [1, 2] if rank(mask) == 2 else [1]), 0) if rank(mask) in [2, 3] else
    Less(key_positions(k), reshaped(as_type(mask, i64), [shape(k)[0], 1, 1, 1]))
    if rank(mask) == 1 and not proved(shape(mask)[0] > shape(k)[0]) else
    refuse("the mask must be [batch], [batch, keys] or [batch, queries, keys]")
  </function>
  <function name="masked_attention(q, k, v, mask, bias, causal, scale, filter)">
    earlier = LessOrEqual(key_positions(k), query_positions(q, extent(k, 2) - extent(q, 2))) if causal else _;
    scores = plus(plus(attention_scores(q, k, scale), bias), penalty(seen_keys(mask, k), default(filter, -10000.0), q));
    merge_heads(MatMul(Softmax(Where(earlier, scores, lowest(dtype(q))) if causal else scores), v))
  </function>
  <!-- Part 0, 1 or 2 of the last axis, which holds queries, keys and values of these sizes. -->
  <function name="qkv_part(x, sizes, i)">
    Slice(x, [sum(sizes[:i])], [sum(sizes[:i + 1])], [-1]) if present(x) else _
  </function>
  <function name="past_part(past, i)">Gather(past, i) if present(past) else _</function>
  <function name="stacked(k, v)">Concat(Unsqueeze(k, [0]), Unsqueeze(v, [0]), axis=0)</function>
  <rule name="onnx-ms-attention" doc="Three projections and attention over them.">
    <match>
      com.microsoft.Attention(x, w: [_, total], b?, mask?, past?, bias?, num_heads=heads, unidirectional=causal?,
                              qkv_hidden_sizes=given?, scale=scale?, mask_filter_value=filter?,
                              do_rotary=rotary?, past_present_share_buffer=shared?)
    </match>
    <where>default(rotary, 0) == 0 and default(shared, 0) == 0</where>
    <emit>
      sizes = default(given, [total // 3 for i in range(3)]);
      qkv = [split_heads(plus(MatMul(x, qkv_part(w, sizes, i)), qkv_part(b, sizes, i)), heads) for i in range(3)];
      k = after_past(past_part(past, 0), qkv[1]);
      v = after_past(past_part(past, 1), qkv[2]);
      masked_attention(qkv[0], k, v, mask, bias, default(causal, 0) != 0, scale, filter),
      stacked(k, v) if results() > 1 else _
    </emit>
  </rule>
  <rule name="onnx-ms-qattention" doc="The same, with integer projections.">
    <match>
      com.microsoft.QAttention(x, w: [_, total], b, x_scale, w_scale, mask?, x_zero?, w_zero?, past?, num_heads=heads,
                               unidirectional=causal?, scale=scale?, mask_filter_value=filter?,
                               do_rotary=rotary?, past_present_share_buffer=shared?)
    </match>
    <where>default(rotary, 0) == 0 and default(shared, 0) == 0</where>
    <emit>
      all_three = integer_linear(x, x_scale, x_zero, w, w_scale, w_zero, b);
      qkv = [split_heads(qkv_part(all_three, [total // 3 for j in range(3)], i), heads) for i in range(3)];
      k = after_past(past_part(past, 0), qkv[1]);
      v = after_past(past_part(past, 1), qkv[2]);
      masked_attention(qkv[0], k, v, mask, _, default(causal, 0) != 0, scale, filter),
      stacked(k, v) if results() > 1 else _
    </emit>
  </rule>
  <rule name="onnx-ms-multi-head-attention" doc="Attention over projections, which get their biases here.">
    <match>
      com.microsoft.MultiHeadAttention(query: [_, _, width], key, value, b?, mask?, bias?, past_key?, past_value?,
                                       num_heads=heads, unidirectional=causal?, scale=scale?, mask_filter_value=filter?)
    </match>
    <where>rank(key) in [3, 4] and 4 > results()</where>
    <emit>
      given = [query, key, value];
      qkv = [given[i] if rank(given[i]) == 4 else
             split_heads(plus(given[i], qkv_part(b, [width, width, shape(b)[0] - 2 * width], i) if present(b) else _), heads)
             for i in range(3)];
      k = after_past(past_key, qkv[1]);
      v = after_past(past_value, qkv[2]);
      masked_attention(qkv[0], k, v, mask, bias, default(causal, 0) != 0, scale, filter), k, v
    </emit>
  </rule>
  <!-- A cache of at least `total` positions, with each sample's past up to `start` and `x` from there. -->
  <function name="extended_cache(past, x, start, total, positions)">
    old = past if present(past) else Slice(x, [0], [0], [2]);
    room = Pad(old, Concat([0], Max(Reshape(as_type(total, i64), [1]) - extent(old, 2), 0), axis=0), _, [2]);
    written(Where(Less(Unsqueeze(key_positions(room), [1]), start), room, 0), x, positions, 2)
  </function>
  <rule name="onnx-ms-group-query-attention" doc="Causal attention over a cache, where heads share their keys.">
    <match>
      com.microsoft.GroupQueryAttention(query, key?, value?, past_key?, past_value?, last, total, cosines?, sines?,
                                        num_heads=heads, kv_num_heads=kv_heads, scale=scale?, softcap=cap?,
                                        do_rotary=rotary?, rotary_interleaved=mixed?, local_window_size=window?,
                                        smooth_softmax=smooth?)
    </match>
    <where>1 > default(smooth, 0) and 4 > results()</where>
    <emit>
      bounds = [0, heads, heads + kv_heads, heads + 2 * kv_heads];
      qkv = [split_heads(query, heads), split_heads(key, kv_heads), split_heads(value, kv_heads)] if present(key) else
            [Slice(split_heads(query, bounds[3]), [bounds[n]], [bounds[n + 1]], [1]) for n in range(3)];
      length = extent(query, 1);
      start = Max(per_sample(last) + 1 - length, 0);
      i = query_positions(qkv[0], start);
      at = Squeeze(i, [1, 3]);
      qk = [rotated_at(x, cosines, sines, at, default(mixed, 0) != 0) if default(rotary, 0) != 0 else x for x in qkv[:2]];
      k = extended_cache(past_key, qk[1], start, total, at);
      v = extended_cache(past_value, qkv[2], start, total, at);
      j = key_positions(k);
      allowed = both(LessOrEqual(j, Min(i, per_sample(last))), Greater(j, i - window) if default(window, -1) > 0 else _);
      p = Softmax(Where(allowed, capped(attention_scores(qk[0], k, scale), cap), lowest(dtype(k))));
      merge_heads(MatMul(p, for_each_query(v, qk[0]))), k, v
    </emit>
  </rule>

  <!-- Normalising, with what comes before it. -->
  <function name="mask_lengths(mask, ids)">
    ReduceSum(Cast(Equal(mask, 1), to=i32), [1], keepdims=0) if present(mask) else Expand(const(0, i32), Shape(ids, end=1))
  </function>
  <rule name="onnx-ms-embed-layer-normalization" doc="The normalised sum of the embeddings, and each sample's length.">
    <match>
      com.microsoft.EmbedLayerNormalization(ids, segment_ids?, words, places, segments?, gamma, beta, mask?, positions?,
                                            epsilon=eps?, mask_index_type=kind?)
    </match>
    <emit>
      embedded = Gather(words, ids) + Gather(places, positions if present(positions) else counting(extent(ids, 1)));
      total = plus(embedded, Gather(segments, segment_ids) if present(segment_ids) else _);
      LayerNormalization(total, gamma, beta, epsilon=default(eps, 1e-12)),
      mask_lengths(mask, ids), total
    </emit>
  </rule>
  <function name="looked_up_codes(table, ids, scale, zero)">DequantizeLinear(Gather(table, ids), scale, zero)</function>
  <rule name="onnx-ms-qembed-layer-normalization" doc="The same, from quantised tables.">
    <match>
      com.microsoft.QEmbedLayerNormalization(ids, segment_ids?, words, places, segments?, gamma, beta, mask?,
                                             word_scale, place_scale, segment_scale?, gamma_scale, beta_scale,
                                             word_zero, place_zero, segment_zero?, gamma_zero, beta_zero,
                                             epsilon=eps?, mask_index_type=kind?)
    </match>
    <emit>
      embedded = looked_up_codes(words, ids, word_scale, word_zero) +
                 looked_up_codes(places, counting(extent(ids, 1)), place_scale, place_zero);
      total = plus(embedded, looked_up_codes(segments, segment_ids, segment_scale, segment_zero) if present(segment_ids) else _);
      LayerNormalization(total, DequantizeLinear(gamma, gamma_scale, gamma_zero),
                         DequantizeLinear(beta, beta_scale, beta_zero), epsilon=default(eps, 1e-12)),
      mask_lengths(mask, ids)
    </emit>
  </rule>
  <rule name="onnx-ms-skip-layer-normalization" doc="LayerNormalization of a sum.">
    <match>com.microsoft.SkipLayerNormalization(x, skip, gamma, beta?, bias?, epsilon=eps?)</match>
    <emit>
      total = plus(x, bias) + skip;
      LayerNormalization(total, gamma, beta, epsilon=default(eps, 1e-12)), _, _, total
    </emit>
  </rule>
  <rule name="onnx-ms-skip-simplified-layer-normalization" doc="RMSNormalization of a sum.">
    <match>com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma, bias?, epsilon=eps?)</match>
    <emit>
      total = plus(x, bias) + skip;
      typed_like(widened(total) * inverse_rms(total, -1, default(eps, 1e-12)), x) * gamma, _, _, total
    </emit>
  </rule>

  <!-- Activations and products. -->
  <rule name="onnx-ms-gelu" doc="Gelu, after a bias if there is one."
        for='fused, how in (com.microsoft.Gelu, "none"), (com.microsoft.BiasGelu, "none"), (com.microsoft.FastGelu, "tanh")'>
    <match>fused(x, bias?)</match>
    <emit>Gelu(plus(x, bias), approximate=how)</emit>
  </rule>
  <rule name="onnx-ms-quick-gelu" doc="x * Sigmoid(alpha * x).">
    <match>com.microsoft.QuickGelu(x, alpha=alpha?)</match>
    <emit>swish(x, default(alpha, 1.702))</emit>
  </rule>
  <!-- `batch` moves the first axis behind the batch axes; `matrix` swaps the last two. -->
  <function name="operand(x, matrix, batch)">
    moved = Transpose(x, perm=[range(1, rank(x) - 1)..., 0, rank(x) - 1]) if default(batch, 0) != 0 else x;
    Transpose(moved, perm=[range(rank(x) - 2)..., rank(x) - 1, rank(x) - 2])
    if default(matrix, 0) != 0 and rank(x) > 1 else moved
  </function>
  <rule name="onnx-ms-fused-matmul" doc="A MatMul of transposes, scaled."
        for="f in com.microsoft.FusedMatMul, com.microsoft.TransposeMatMul, com.microsoft.SparseToDenseMatMul">
    <match>f(a, b, alpha=alpha?, transA=ta?, transB=tb?, transBatchA=batch_a?, transBatchB=batch_b?)</match>
    <emit>times(MatMul(operand(a, ta, batch_a), operand(b, tb, batch_b)), alpha)</emit>
  </rule>
  <rule name="onnx-gemm" doc="From opset 29 on, the first operand has any rank.">
    <match>onnx.Gemm(a, b, c?, alpha=alpha?, beta=beta?, transA=ta?, transB=tb?)</match>
    <emit>
      Gemm(a, b, c, alpha=alpha, beta=beta, transA=ta, transB=tb) if proved(rank(a) == 2) else
      plus(times(MatMul(operand(a, ta, 0), operand(b, tb, 0)), alpha),
           times(c, beta) if present(c) and default(beta, 1) != 0 else _)
    </emit>
  </rule>
  <function name="activated(x, name, alpha, beta)">
    x if not present(name) else
    Relu(x) if name == "Relu" else
    Sigmoid(x) if name == "Sigmoid" else
    Tanh(x) if name == "Tanh" else
    Softplus(x) if name == "Softplus" else
    Softsign(x) if name == "Softsign" else
    HardSwish(x) if name == "HardSwish" else
    Elu(x, alpha=alpha) if name == "Elu" else
    LeakyRelu(x, alpha=alpha) if name == "LeakyRelu" else
    HardSigmoid(x, alpha=alpha, beta=beta) if name == "HardSigmoid" else
    Clip(x, alpha, beta) if name == "Clip" else
    refuse("the fused activation is not one that openwork knows")
  </function>
  <rule name="onnx-ms-fused-gemm" doc="A Gemm and its activation.">
    <match>com.microsoft.FusedGemm(a, b, c?, activation=name?, activation_alpha=alpha?, activation_beta=beta?, **attrs)</match>
    <emit>activated(Gemm(a, b, c, **attrs), name, alpha, beta)</emit>
  </rule>
  <rule name="onnx-ms-fused-conv" doc="A Conv, an addend and their activation.">
    <match>com.microsoft.FusedConv(x, w, b?, z?, activation=name?, activation_params=given?, **attrs)</match>
    <emit>
      settings = [default(given, [])..., _, _];
      activated(plus(Conv(x, w, b, **attrs), z), name, settings[0], settings[1])
    </emit>
  </rule>
</rules>
