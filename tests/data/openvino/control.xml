<?xml version="1.0"?>
<net name="Model51" version="11">
	<layers>
		<layer id="0" name="x" type="Parameter" version="opset1">
			<data shape="2,6,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="first" type="Parameter" version="opset1">
			<data shape="2,2,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="first">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="which" type="Parameter" version="opset1">
			<data shape="" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="which" />
			</output>
		</layer>
		<layer id="3" name="Constant_20457" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="4" name="Constant_20459" type="Const" version="opset1">
			<data element_type="boolean" shape="" offset="8" size="1" />
			<output>
				<port id="0" precision="BOOL" />
			</output>
		</layer>
		<layer id="5" name="Loop_20460" type="Loop" version="opset5">
			<port_map>
				<input axis="1" external_port_id="2" internal_layer_id="0" start="0" end="-1" stride="2" part_size="2" />
				<input external_port_id="3" internal_layer_id="1" />
				<output external_port_id="4" internal_layer_id="10" />
				<output external_port_id="5" internal_layer_id="11" />
				<output axis="1" external_port_id="6" internal_layer_id="11" start="0" end="-1" stride="1" part_size="1" />
				<input external_port_id="-1" internal_layer_id="2" purpose="current_iteration" />
				<output external_port_id="-1" internal_layer_id="12" purpose="execution_condition" />
			</port_map>
			<back_edges>
				<edge from-layer="10" to-layer="1" />
			</back_edges>
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="BOOL" />
				<port id="2" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="3" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="FP32" names="loop0">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="5" precision="FP32" names="loop1">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="6" precision="FP32" names="loop2">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
			<body>
				<layers>
					<layer id="0" name="Parameter_20461" type="Parameter" version="opset1">
						<data shape="2,2,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20461">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Parameter_20462" type="Parameter" version="opset1">
						<data shape="2,2,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20462">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Parameter_20463" type="Parameter" version="opset1">
						<data shape="1" element_type="i32" />
						<output>
							<port id="0" precision="I32" names="Parameter_20463">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="Constant_20474" type="Const" version="opset1">
						<data element_type="boolean" shape="1" offset="8" size="1" />
						<output>
							<port id="0" precision="BOOL" names="Result_20475">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="4" name="Constant_20465" type="Const" version="opset1">
						<data element_type="f32" shape="" offset="12" size="4" />
						<output>
							<port id="0" precision="FP32" />
						</output>
					</layer>
					<layer id="5" name="Multiply_20466" type="Multiply" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32" />
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="6" name="Add_20467" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="7" name="Convert_20468" type="Convert" version="opset1">
						<data destination_type="f32" />
						<input>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="8" name="Add_20469" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" names="Result_20470">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="9" name="Negative_20471" type="Negative" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_20472">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="10" name="Result_20470" type="Result" version="opset1" output_names="Result_20470">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
					<layer id="11" name="Result_20472" type="Result" version="opset1" output_names="Result_20472">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
					<layer id="12" name="Result_20475" type="Result" version="opset1" output_names="Result_20475">
						<input>
							<port id="0" precision="BOOL">
								<dim>1</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="6" to-port="1" />
					<edge from-layer="1" from-port="0" to-layer="5" to-port="0" />
					<edge from-layer="2" from-port="0" to-layer="7" to-port="0" />
					<edge from-layer="3" from-port="0" to-layer="12" to-port="0" />
					<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
					<edge from-layer="5" from-port="2" to-layer="6" to-port="0" />
					<edge from-layer="6" from-port="2" to-layer="8" to-port="0" />
					<edge from-layer="7" from-port="1" to-layer="8" to-port="1" />
					<edge from-layer="8" from-port="2" to-layer="9" to-port="0" />
					<edge from-layer="8" from-port="2" to-layer="10" to-port="0" />
					<edge from-layer="9" from-port="1" to-layer="11" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="6" name="TensorIterator_20442" type="TensorIterator" version="opset1">
			<port_map>
				<input axis="1" external_port_id="0" internal_layer_id="0" start="-1" end="0" stride="-2" part_size="2" />
				<input external_port_id="1" internal_layer_id="1" />
				<output external_port_id="2" internal_layer_id="6" />
				<output external_port_id="3" internal_layer_id="7" />
				<output axis="1" external_port_id="4" internal_layer_id="7" start="-1" end="0" stride="-2" part_size="2" />
			</port_map>
			<back_edges>
				<edge from-layer="6" to-layer="1" />
			</back_edges>
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="iterator0">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="3" precision="FP32" names="iterator1">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="4" precision="FP32" names="iterator2">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
			<body>
				<layers>
					<layer id="0" name="Parameter_20443" type="Parameter" version="opset1">
						<data shape="2,2,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20443">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Parameter_20444" type="Parameter" version="opset1">
						<data shape="2,2,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20444">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Constant_20447" type="Const" version="opset1">
						<data element_type="f32" shape="" offset="12" size="4" />
						<output>
							<port id="0" precision="FP32" />
						</output>
					</layer>
					<layer id="3" name="Multiply_20448" type="Multiply" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32" />
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="4" name="Add_20449" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" names="Result_20450">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="5" name="Negative_20451" type="Negative" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_20452">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="6" name="Result_20450" type="Result" version="opset1" output_names="Result_20450">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
					<layer id="7" name="Result_20452" type="Result" version="opset1" output_names="Result_20452">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="4" to-port="1" />
					<edge from-layer="1" from-port="0" to-layer="3" to-port="0" />
					<edge from-layer="2" from-port="0" to-layer="3" to-port="1" />
					<edge from-layer="3" from-port="2" to-layer="4" to-port="0" />
					<edge from-layer="4" from-port="2" to-layer="5" to-port="0" />
					<edge from-layer="4" from-port="2" to-layer="6" to-port="0" />
					<edge from-layer="5" from-port="1" to-layer="7" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="7" name="If_20435" type="If" version="opset8">
			<else_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</else_port_map>
			<then_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</then_port_map>
			<input>
				<port id="0" precision="BOOL" />
				<port id="1" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="if">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
			<then_body>
				<layers>
					<layer id="0" name="Parameter_20436" type="Parameter" version="opset1">
						<data shape="2,6,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20436">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Sin_20437" type="Sin" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_20438">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Result_20438" type="Result" version="opset1" output_names="Result_20438">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</then_body>
			<else_body>
				<layers>
					<layer id="0" name="Parameter_20439" type="Parameter" version="opset1">
						<data shape="2,6,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_20439">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Cos_20440" type="Cos" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_20441">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Result_20441" type="Result" version="opset1" output_names="Result_20441">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</else_body>
		</layer>
		<layer id="8" name="Result_20476" type="Result" version="opset1" output_names="if">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="9" name="Result_20477" type="Result" version="opset1" output_names="iterator0">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="10" name="Result_20478" type="Result" version="opset1" output_names="iterator1">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="11" name="Result_20479" type="Result" version="opset1" output_names="iterator2">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="12" name="Result_20480" type="Result" version="opset1" output_names="loop0">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="13" name="Result_20481" type="Result" version="opset1" output_names="loop1">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="14" name="Result_20482" type="Result" version="opset1" output_names="loop2">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="5" to-port="2" />
		<edge from-layer="0" from-port="0" to-layer="6" to-port="0" />
		<edge from-layer="0" from-port="0" to-layer="7" to-port="1" />
		<edge from-layer="1" from-port="0" to-layer="5" to-port="3" />
		<edge from-layer="1" from-port="0" to-layer="6" to-port="1" />
		<edge from-layer="2" from-port="0" to-layer="7" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="5" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
		<edge from-layer="5" from-port="4" to-layer="12" to-port="0" />
		<edge from-layer="5" from-port="5" to-layer="13" to-port="0" />
		<edge from-layer="5" from-port="6" to-layer="14" to-port="0" />
		<edge from-layer="6" from-port="2" to-layer="9" to-port="0" />
		<edge from-layer="6" from-port="3" to-layer="10" to-port="0" />
		<edge from-layer="6" from-port="4" to-layer="11" to-port="0" />
		<edge from-layer="7" from-port="2" to-layer="8" to-port="0" />
	</edges>
	<rt_info />
</net>
