// Mutations of files that wrap a header or other files in a length or a checksum.
#include "frontends/tensors/format.h"
#include "fuzz/mutate.hpp"

#include <cstring>
#include <zip.h>
#define ZLIB_CONST
#include <zlib.h>

namespace
{

constexpr size_t max_unpacked_bytes = 1 << 20;

// For a file that has, at `offset`, `width` bytes with the length of the text behind them.
std::string mutate_headed(const std::string &file, const std::string &donor, size_t offset,
                          size_t width, Dice &dice)
{
    const size_t start = offset + width;
    uint64_t length = UINT64_MAX;
    if (file.size() >= start) {
        length = 0;
        std::memcpy(&length, &file[offset], width);
    }
    if (file.size() < start || length > file.size() - start)
        return mutate_binary(file, donor, dice);
    std::string header = file.substr(start, length), data = file.substr(start + length);
    if (dice.one_in(3))
        data = mutate_binary(data, data, dice);
    else
        header = mutate_text(header, donor, dice);
    length = header.size();
    return file.substr(0, offset).append(reinterpret_cast<const char *>(&length), width) + header +
           data;
}

std::string read_entry(zip_t *zip, uint64_t index)
{
    std::string bytes;
    zip_file_t *entry = zip_fopen_index(zip, index, 0);
    if (!entry)
        return bytes;
    char block[4096];
    for (int64_t got = 0;
         bytes.size() < max_unpacked_bytes && (got = zip_fread(entry, block, sizeof block)) > 0;)
        bytes.append(block, got);
    zip_fclose(entry);
    return bytes;
}

// Closes `zip`, which writes it to its source.
bool mutate_entry(zip_t *zip, const std::string &donor, Dice &dice)
{
    const uint64_t index = dice.below(zip_get_num_entries(zip, 0));
    const std::string bytes = mutate_npy(read_entry(zip, index), donor, dice);
    zip_source_t *source = zip_source_buffer(zip, bytes.data(), bytes.size(), 0);
    if (zip_file_replace(zip, index, source, 0) != 0)
        zip_source_free(source);
    // Or it would get the time of day.
    zip_file_set_dostime(zip, index, 0, 0, 0);
    zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
    if (dice.one_in(16))
        zip_delete(zip, index);
    if (zip_close(zip) == 0)
        return true;
    zip_discard(zip);
    return false;
}

std::string gunzip(const std::string &file)
{
    g_autoptr(GBytes) packed = g_bytes_new_static(file.data(), file.size());
    g_autoptr(GBytes) plain = file.empty() ? nullptr : ow_gunzip(packed, nullptr);
    if (!plain || g_bytes_get_size(plain) == 0)
        return "";
    return {static_cast<const char *>(g_bytes_get_data(plain, nullptr)),
            std::min(g_bytes_get_size(plain), max_unpacked_bytes)};
}

std::string gzip(const std::string &plain)
{
    constexpr int with_gzip_header = 16, memory_level = 1;
    z_stream stream = {};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + with_gzip_header, memory_level,
                 Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef *>(plain.data());
    stream.avail_in = plain.size();
    stream.next_out = reinterpret_cast<Bytef *>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

} // namespace

std::string mutate_npy(const std::string &file, const std::string &donor, Dice &dice)
{
    return mutate_headed(file, donor, 8, 2, dice);
}

std::string mutate_safetensors(const std::string &file, const std::string &donor, Dice &dice)
{
    return mutate_headed(file, donor, 0, 8, dice);
}

std::string mutate_npz(const std::string &file, const std::string &donor, Dice &dice)
{
    // libzip 1.7 frees a buffer that it has written to, whoever owns it.
    zip_source_t *source =
        zip_source_buffer_create(g_memdup2(file.data(), file.size()), file.size(), 1, nullptr);
    zip_t *zip = dice.one_in(8) ? nullptr : zip_open_from_source(source, 0, nullptr);
    if (zip)
        zip_source_keep(source);
    std::string changed;
    zip_stat_t status;
    if (zip && mutate_entry(zip, donor, dice) && zip_source_stat(source, &status) == 0 &&
        zip_source_open(source) == 0) {
        changed.resize(status.size);
        zip_source_read(source, changed.data(), changed.size());
        zip_source_close(source);
    }
    zip_source_free(source);
    return changed.empty() ? mutate_binary(file, donor, dice) : changed;
}

std::string mutate_gzip(const std::string &file, const std::string &donor, Dice &dice)
{
    if (dice.one_in(4))
        return dice.one_in(8) ? file + donor : mutate_binary(file, donor, dice);
    return gzip(mutate_text(gunzip(file), gunzip(donor), dice));
}
