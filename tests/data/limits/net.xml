<?xml version="1.0"?>
<net name="n" version="11"><layers><layer id="0" name="n0" type="Parameter" version="opset1"><data shape="8" element_type="f32"/><input></input><output><port id="0"/></output></layer>
<layer id="1" name="n1" type="Clamp" version="opset1"><data min="0.5" max="2000.25"/><input><port id="1"/></input><output><port id="0"/></output></layer>
<layer id="2" name="n2" type="Elu" version="opset1"><data alpha="0.125"/><input><port id="1"/></input><output><port id="0"/></output></layer>
<layer id="3" name="n3" type="Result" version="opset1"><data /><input><port id="1"/></input></layer>
</layers><edges><edge from-layer="0" from-port="0" to-layer="1" to-port="1"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="0" to-layer="3" to-port="1"/>
</edges></net>
