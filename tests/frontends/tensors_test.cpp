// The files in tests/data/tensors were written by NumPy, SciPy and safetensors.
#include "frontends/tensors/tensors.h"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include <gmock/gmock.h>

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

namespace
{

struct Case {
    std::string name, contents, expected;
};

std::string data_file(const std::string &name)
{
    return read_text(source_dir() / "tests/data/tensors" / name);
}

// The tensor in the text form, or the error. `spec` may end in #KEY.
std::string read(const std::string &spec, const std::string &contents)
{
    const TempDir dir;
    dir.write(spec.substr(0, spec.find('#')), contents);
    try {
        return text_of(own(or_throw(ow_tensor_read, dir.path(spec).c_str())));
    } catch (const LibraryError &error) {
        return error.what();
    }
}

void expect_all(const std::vector<Case> &cases)
{
    for (const Case &c : cases)
        EXPECT_THAT(read(c.name, c.contents), HasSubstr(c.expected)) << c.contents;
}

std::string npy(const std::string &header, const std::string &data)
{
    return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string npy(const std::string &descr, const std::string &shape, const std::string &data)
{
    return npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", data);
}

std::string safetensors(const std::string &header, const std::string &data)
{
    return std::string{static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} +
           std::string(6, '\0') + header + data;
}

// A group of arrays, each a vector of i8.
std::string group(const std::vector<std::pair<std::string, std::string>> &arrays)
{
    std::ostringstream header;
    std::string data;
    for (const auto &[name, bytes] : arrays) {
        header << (data.empty() ? "{\"" : ",\"") << name << R"(":{"dtype":"I8","shape":[)"
               << bytes.size() << "],\"data_offsets\":[" << data.size() << ","
               << data.size() + bytes.size() << "]}";
        data += bytes;
    }
    return safetensors(header.str() + "}", data);
}

std::string csr(const std::string &indptr, const std::string &indices)
{
    return group({{"data", "\5\6"}, {"shape", "\2\3"}, {"indptr", indptr}, {"indices", indices}});
}

TEST(TensorFiles, ReadWhatPythonWrote)
{
    const std::string rows = "<f32>[2,4]{(0,1): 2.5, (1,0): 3, (1,3): -1}";
    const std::pair<std::string, std::string> cases[] = {
        {"csr.npz", "csr" + rows},
        {"coo.npz", "coo" + rows},
        {"dia.npz", "csr" + rows},
        {"csc.npz", "csc<f32>[2,4]{(1,0): 3, (0,1): 2.5, (1,3): -1}"},
        {"bsr.npz",
         "bsr1x2<f32>[2,4]{(0,0): 0, (0,1): 2.5, (1,0): 3, (1,1): 0, (1,2): 0, (1,3): -1}"},
        {"coo_3d.npz", "coo<f32>[2,2,2]{(0,0,1): 2.5, (1,0,0): 3, (1,1,1): -1}"},
        {"csr_vector.npz", "coo<f32>[4]{(0): 3, (3): -1}"},
        {"graph.npz#adj", "csr<i64>[2,2]{(0,0): 2, (0,1): 4}"},
        {"graph.npz#adj_indptr", "i64[3]{0, 3, 3}"},
        {"graph.npz#labels", "u8[2]{4, 5}"},
        {"fortran_big_endian.npy", "i16[2,3,2]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}"},
        {"two.safetensors#w", "f16[2,4]{0, 2.5, 0, 0, 3, 0, 0, -1}"},
        {"two.safetensors#flag", "bool[]{true}"},
    };
    for (const auto &[spec, expected] : cases)
        EXPECT_EQ(read(spec, data_file(spec.substr(0, spec.find('#')))), expected) << spec;
}

TEST(TensorFiles, ListAndChooseKeys)
{
    const TempDir dir;
    const std::string path = dir.write("a#b.npz", data_file("graph.npz"));
    g_autoptr(OwTensorFile) file = or_throw(ow_tensor_file_new, path.c_str());
    const char *const *keys = ow_tensor_file_get_keys(file);
    EXPECT_THAT(std::vector<std::string>(keys, keys + g_strv_length(const_cast<char **>(keys))),
                ElementsAre("adj", "labels", "names"));
    EXPECT_EQ(text_of(own(or_throw(ow_tensor_read, (path + "#labels").c_str()))), "u8[2]{4, 5}");
    expect_all({
        {"g.npz", data_file("graph.npz"), "holds 'adj', 'labels', 'names'; choose one"},
        {"g.npz#lables", data_file("graph.npz"), "did you mean 'labels'?"},
        {"g.npz#names", data_file("graph.npz"), "g.npz: array 'names': the array holds pickled"},
        {"g.npz#x", data_file("csr.npz"), "leave out '#x'"},
    });
}

TEST(TensorFiles, CheckBinaryFormats)
{
    std::string flipped = data_file("bsr.npz");
    flipped[flipped.find("\0\0\x20\x40"s) + 2] ^= 1;
    const std::string entry = R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,)";
    expect_all({
        {"x", npy("'|b1'", "(3L,)", "\0\1\7"s), "bool[3]{false, true, true}"},
        {"x", npy("'<f4'", "(0, 3)", ""), "f32[0,3]{}"},
        {"x", npy("'<f4'", "(900000000000,)", "1234"), "4 bytes follow it; the file may be cut"},
        {"x", npy("'<f4'", "(4294967296, 4294967296)", ""), "0 bytes follow it"},
        {"x", npy("'<c8'", "()", "12345678"), "complex numbers"},
        {"x", npy("[('a', '<f4')]", "()", "1234"), "records"},
        {"x", npy("{'descr': '<f4', 'shape': ()}", "1234"), "header is damaged"},
        {"x", flipped, "array 'data': it is damaged"},
        {"x", csr("\0\2\2"s, "\2\0"s), "csr<i8>[2,3]{(0,0): 6, (0,2): 5}"},
        {"x", csr("\0\2\2"s, "\0\3"s), "index 3, which is out of range"},
        {"x", csr("\0\2\2"s, "\0\xff"s), "element 1 of the array 'indices' is -1"},
        {"x", csr("\0\2"s, "\0\1"s), "'indptr' has 2 elements, but the others call for 3"},
        {"x", csr("\0\3\2"s, "\0\1"s), "indptr falls"},
        {"x", safetensors(entry + "8]}}", "1234"), "may be cut short"},
        {"x", safetensors(entry + "4]}}", "1234"), "its shape does not fit its 4 bytes"},
        {"x", safetensors(entry + "8]}}", "123456789"), "take 8 bytes, but the data has 9"},
        {"x", safetensors(entry + R"(8]},"b":{"data_offsets":[4,8]}})", "123456789abc"),
         "'b' starts at byte 4 of the data, but the arrays before it end at 8"},
        {"x", safetensors(entry, ""), "not JSON at byte"},
        {"x", "", "the file is empty"},
        {"x.csv", "version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"},
        {"x", "\x80\2}q\0."s, "numpy.savez"},
        {"x", "words\n", "not a tensor file"},
    });
}

TEST(TensorFiles, RefuseEveryTruncation)
{
    for (const std::string name : {"csr.npz", "fortran_big_endian.npy", "two.safetensors"}) {
        const std::string whole = data_file(name);
        for (size_t size = 0; size < whole.size(); size++) {
            g_autoptr(GBytes) bytes = g_bytes_new(whole.data(), size);
            g_autoptr(OwTensorFile) file = ow_tensor_file_new_from_bytes("x", bytes, nullptr);
            const char *key = file ? ow_tensor_file_get_keys(file)[0] : nullptr;
            ASSERT_FALSE(file && own(ow_tensor_file_read(file, key, nullptr)))
                << name << " " << size;
        }
    }
}

TEST(TensorFiles, MatrixMarket)
{
    const std::string banner = "%%MatrixMarket matrix ",
                      real = banner + "coordinate real general\n";
    const std::string symmetric = banner + "coordinate integer symmetric\n";
    expect_all({
        {"m", real + "% c\r\n2 3 3\r\n\r\n2 3 -.5D1\r\n% c\r\n1 1 1\r\n1 1 2.",
         "csr<f64>[2,3]{(0,0): 3, (1,2): -5}"},
        {"m", symmetric + "2 2 2\n1 1 3\n2 1 9007199254740993\n",
         "{(0,0): 3, (0,1): 9007199254740993, (1,0): 9007199254740993}"},
        {"m", banner + "coordinate real skew-symmetric\n2 2 1\n2 1 3\n", "{(0,1): -3, (1,0): 3}"},
        {"m", banner + "coordinate pattern general\n1 2 1\n1 2\n", "csr<f32>[1,2]{(0,1): 1}"},
        {"m", banner + "array real general\n2 2\n1\n2\n3\n4\n", "f64[2,2]{1, 3, 2, 4}"},
        {"m", banner + "array integer symmetric\n2 2\n1\n2\n3\n", "i64[2,2]{1, 2, 2, 3}"},
        {"m", banner + "array real skew-symmetric\n3 3\n1\n2\n3\n",
         "{0, -1, -2, 1, 0, -3, 2, 3, 0}"},
        {"m", real + "900000000000 2 1\n7 1 1\n", "coo<f64>[900000000000,2]{(6,0): 1}"},
        {"m", real + "2 2 900000000000\n1 1 1\n",
         "900000000000 entries, but the file ends after 1"},
        {"m", real + "2 2 1\n1 1 1\n2 2 2\n", "m:4: the sizes promise 1 entries, but more follow"},
        {"m", real + "2 2 1\n0 1 1\n", "m:3: row 0 is outside 1 to 2; Matrix Market counts from 1"},
        {"m", real + "2 2 1\n1 1 2,5\n", "m:3: '2,5' is not a number"},
        {"m", real + "2 2 1\n1 1 2 5\n", "m:3: expected 'ROW COLUMN VALUE'"},
        {"m", symmetric + "2 2 1\n1 1 2.5\n", "'2.5' does not fit the banner's type"},
        {"m", symmetric + "2 2 2\n1 2 1\n2 1 1\n", "both sides of the diagonal"},
        {"m", symmetric + "2 3 0\n", "is square"},
        {"m", banner + "coordinate complex general\n", "m:1: the banner has 'complex'"},
        {"m.mtx", "2 2 1\n1 1 1\n", "starts with a line such as"},
    });
}

TEST(TensorFiles, Smtx)
{
    expect_all({
        {"s", "% c\n3, 4, 2\n0 2 2 2\n3 0\n", "csr<f32>[3,4]{(0,0): 1, (0,3): 1}"},
        {"s.smtx", "1 1 0\n0 0\n", "csr<f32>[1,1]{}"},
        {"s.smtx", "1, 4, 2\n0 2\n3 4\n", "s.smtx:3: the column '4' is not within 0 to 3"},
        {"s.smtx", "1, 4, 2\n0 2\n3\n", "call for 2 columns, but this line has 1"},
        {"s.smtx", "1, 4, 900000000000\n0 2\n", "too short"},
    });
}

TEST(TensorFiles, Tables)
{
    const std::string integers = "i64[2,2]{1, 2, 3, 4}", reals = "f64[2,2]{1, 2.5, 3, 4}";
    const std::string gzipped =
        "\x1f\x8b\x08\0\0\0\0\0\0\3\x33\xd4\x31\xe2\x32\xd6\x31\xe1\x02\0\x47\x93\x6c\xaf\x08\0\0\0"s;
    expect_all({
        {"t", "1,2\n3,4\n", integers},
        {"t", "# SNAP\n% KONECT\n1\t2\r3\t4", integers},
        {"t", "  1   2 # one\n\n3\t4\n", integers},
        {"t", "\xef\xbb\xbfReport 2024\n\"a;b\";c\n\"1\";\"2\";\n;;\n3; 4;\n", integers},
        {"t", ",0,1\n0,1,2\n1,3,4\n", integers},
        {"t", "\"a\" \"b\"\n\"7\" 1 2\n\"8\" 3 4\n", integers},
        {"t", "\"Title\"\n\"1\",\"2\"\n\"3\",\"4\"\n", integers},
        {"t", "A long title\n1 2 \n3 4 \n", integers},
        {"t", ",a,b\n0,1,\n1,3,\n", "t:2: column 3 is empty"},
        {"t", "1,2\n3,\n", "t:2: column 2 is empty"},
        {"t", "\xff\xfe\x31\0,\0\x32\0\n\0\x33\0,\0\x34\0"s, integers},
        {"t", gzipped, integers},
        {"t", gzipped + gzipped, "i64[4,2]"},
        {"t", gzipped.substr(0, 16), "cut short"},
        {"t", "1,2.5\n3,4\n", reals},
        {"t", "a;b\n1;2,5\n3;4\n", reals},
        {"t", "label\n1\nnan\n", "f64[2]{1, nan}"},
        {"t", "1;2\n1,234;4\n", "t:2: the comma in '1,234' may mark decimals or thousands"},
        {"t", "1.000;2,5\n", "may mark decimals or thousands"},
        {"t", "1,NA\n3,4\n", "t:1: 'NA' in column 2 is not a number"},
        {"t", "1,2\n#N/A,4\n", "t:2: '#N/A' in column 1 is not a number"},
        {"t", "1,2,3\n4,,6\n", "t:2: column 2 is empty"},
        {"t", "1,2\n3\n", "t:2: this row has 1 columns, but the first has 2"},
        {"t.csv", "from,to\nann,bob\n", "t.csv:2: 'ann' in column 1 is not a number"},
    });
}

struct Edges {
    std::string result, notes;
};

Edges read_edges(const std::string &contents, const OwEdgeOptions &options)
{
    const TempDir dir;
    const std::string path = dir.write("edges", contents);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_null_terminated(1, g_free, true);
    Edges edges;
    const std::string error = error_of([&] {
        edges.result = text_of(own(or_throw(ow_edges_read, path.c_str(), &options, notes)));
    });
    edges.result += error;
    edges.notes = own(g_strjoinv(" ", reinterpret_cast<char **>(notes->pdata)));
    return edges;
}

TEST(EdgeLists, MakeAnAdjacencyOrAnEdgeIndex)
{
    const std::string list = "src,dst\n0,2\n2,0\n1,1\n0,2\n1,0\n";
    const std::string index = "0 2 1 0 1\n2 0 1 2 0\n";
    const std::tuple<std::string, OwEdgeOptions, std::string> cases[] = {
        {list, {}, "csr<f32>[3,3]{(0,2): 2, (1,0): 1, (1,1): 1, (2,0): 1}"},
        {index, {.nodes = 5}, "csr<f32>[5,5]{(0,2): 2, (1,0): 1, (1,1): 1, (2,0): 1}"},
        {list, {.edge_index = true}, "i64[2,5]{0, 2, 1, 0, 1, 2, 0, 1, 2, 0}"},
        {list, {.undirected = true}, "{(0,1): 1, (0,2): 1, (1,0): 1, (1,1): 1, (2,0): 1}"},
        {list, {.undirected = true, .edge_index = true}, "i64[2,5]{0, 0, 1, 1, 2, 1, 2, 0, 1, 0}"},
        {"0 1 0.5\n1 1 2\n", {.undirected = true}, "{(0,1): 0.5, (1,0): 0.5, (1,1): 2}"},
        {data_file("csr.npz"), {.edge_index = true}, "i64[2,3]{0, 1, 1, 1, 0, 3}"},
        {"0 1 0.5\n1 0 2\n", {.undirected = true}, "between 0 and 1 has another weight"},
        {"Weight,note,target_id,Source\n0.5,\"a, b\",0,1\n", {}, "csr<f32>[2,2]{(1,0): 0.5}"},
        {"to from time\n0 1 1700000000\n", {}, "csr<f32>[2,2]{(1,0): 1}"},
        {"Links to and from pages\n0 1\n", {}, "csr<f32>[2,2]{(0,1): 1}"},
        {"src,dst,w\n0,1,\n", {}, "edges:2: column 3 is empty"},
        {list, {.nodes = 2}, "edge 2 has the node 2, but there are only 2 nodes"},
        {"0 1\n1 -1\n", {}, "edge 2 has the node -1"},
        {"0 1.5\n", {}, "edge 1 has the node 1.5"},
        {"1\n2\n", {}, "an edge list has the columns"},
    };
    for (const auto &[contents, options, expected] : cases)
        EXPECT_THAT(read_edges(contents, options).result, HasSubstr(expected)) << contents;
    EXPECT_THAT(read_edges(list, {}).notes, HasSubstr("the row is the source"));
    EXPECT_THAT(read_edges(list, {.edge_index = true}).notes, HasSubstr("row 0 holds the sources"));
    EXPECT_THAT(read_edges("1 2\n", {}).notes, HasSubstr("the lowest in the list is 1"));
}

} // namespace
