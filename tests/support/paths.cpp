#include "support/paths.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <unistd.h>

namespace fs = std::filesystem;

fs::path source_dir()
{
    return OW_SOURCE_DIR;
}

fs::path binary_dir()
{
    return OW_BINARY_DIR;
}

std::string read_text(const fs::path &path)
{
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw std::runtime_error("cannot read " + path.string());
    std::ostringstream text;
    text << file.rdbuf();
    return text.str();
}

TempDir::TempDir()
{
    std::string name = fs::temp_directory_path() / "openwork-test-XXXXXX";
    if (!mkdtemp(name.data()))
        throw std::runtime_error("cannot make " + name);
    root = name;
}

TempDir::~TempDir()
{
    std::error_code ignored;
    fs::remove_all(root, ignored);
}

std::string TempDir::path(const std::string &name) const
{
    return root / name;
}

std::string TempDir::write(const std::string &name, const std::string &bytes) const
{
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name, std::ios::binary) << bytes;
    return path(name);
}
