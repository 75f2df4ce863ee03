// The OpenVINO frontend against OpenVINO's own outputs (see data/openvino/make.py), and on bad
// files.
#include "support/oracle.hpp"
#include "support/paths.hpp"

#include <gmock/gmock.h>

namespace
{

using std::string;
using testing::HasSubstr;

using OpenVino = testing::TestWithParam<const char *>;

TEST_P(OpenVino, ComputesWhatOpenVinoDoes)
{
    const string stem = source_dir() / "tests/data/openvino" / GetParam();
    EXPECT_EQ(differences_from_oracle(load_model(stem + ".xml"), stem), "");
}

INSTANTIATE_TEST_SUITE_P(Operators, OpenVino,
                         testing::Values("arithmetic", "layers", "movement", "control"),
                         [](const auto &info) { return string(info.param); });

const string sum = R"(<net version="11"><layers>
<layer id="3" name="out" type="Result" version="opset1"><input><port id="0"/></input></layer>
<layer id="2" name="sum" type="Add" version="opset1"><data auto_broadcast="numpy"/>
  <input><port id="0"/><port id="1"/></input><output><port id="2" names="a\,b,c"/></output></layer>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1..8,2" element_type="f32"/>
  <output><port id="0"/></output></layer>
<layer id="1" name="w" type="Const" version="opset1">
  <data shape="2" element_type="f32" offset="1" size="8"/><output><port id="0"/></output></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
</edges></net>)";

Model load_edited(const string &from, const string &to, const char *weights = "m.bin")
{
    const TempDir folder;
    string text = sum;
    text.replace(text.find(from), from.size(), to);
    folder.write(weights, string("\7\0\0\x80\x3f\0\0\0\x40", 9));
    return load_model(folder.write("m.xml", text));
}

TEST(OpenVinoFile, LayersComeInAnyOrderAndWeightsAtAnyOffset)
{
    EXPECT_EQ(
        canonical_text(load_edited("", "").get()),
        canonical_text("graph(x: f32[?,2]) { y = Add(x, f32[2]{1, 2}); return \"a,b\" = y }"));
}

TEST(OpenVinoFile, WhatHasAnotherMeaningStaysOpaque)
{
    EXPECT_THAT(canonical_text(load_edited("numpy", "pdpd").get()), HasSubstr("ov.Add_1"));
    EXPECT_THAT(
        canonical_text(load_edited("Add\" version=\"opset1", "Add\" version=\"opset99").get()),
        HasSubstr("ov.Add_99"));
}

TEST(OpenVinoFile, AFaultOfTheEncodingIsNotPrinted)
{
    const TempDir folder;
    const string path =
        folder.write("m.xml", "<?xml version='1.0' encoding='Shift_JIS'?><net name='\xff\xfe'/>");
    testing::internal::CaptureStderr();
    EXPECT_THAT(error_of([&] { load_model(path); }), HasSubstr("the XML is damaged"));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(OpenVinoFile, FaultsAreNamed)
{
    const std::array<const char *, 3> cases[] = {
        {"<net", "<!DOCTYPE net [<!ENTITY e \"e\">]><net", "DOCTYPE"},
        {"\"11\"", "\"7\"", "version 7"},
        {"</edges></net>", "", "line 13: the XML is damaged"},
        {"offset=\"1\"", "offset=\"2\"", "m.bin has 9"},
        {"offset=\"1\"", "offset=\"-1\"", "8 bytes at -1"},
        {"shape=\"2\"", "shape=\"3\"", "the Const 'w'"},
        {"\"f32\" offset", "\"nf4\" offset", "element type nf4"},
        {"from-port=\"2\"", "from-port=\"0\"", "line 12: from-port=\"0\" names no port"},
        {"from-layer=\"1\" from-port=\"0\"", "from-layer=\"2\" from-port=\"2\"", "cycle"},
        {"id=\"3\"", "id=\"0\"", "two layers have the id 0"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { load_edited(c[0], c[1]); }), HasSubstr(c[2]));
    EXPECT_THAT(error_of([] { load_edited("", "", "other.bin"); }),
                AllOf(HasSubstr("m.bin"), HasSubstr("--weights")));
}

} // namespace
