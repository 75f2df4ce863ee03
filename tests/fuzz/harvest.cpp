#include "fuzz/harvest.hpp"

#include <algorithm>
#include <map>
#include <sstream>

namespace
{

// Each stretch of `text` from `open` through the next `close`.
std::vector<std::string> stretches(const std::string &text, const std::string &open,
                                   const std::string &close)
{
    std::vector<std::string> found;
    for (size_t start = text.find(open), end = 0;
         start != text.npos && (end = text.find(close, start + open.size())) != text.npos;
         start = text.find(open, end))
        found.push_back(text.substr(start, end + close.size() - start));
    return found;
}

// The length of a graph, which ends at the first brace that closes all brackets.
size_t measure_graph(std::string_view text)
{
    int depth = 0;
    for (size_t i = 0; i < text.size(); i++) {
        depth += (text[i] == '(' || text[i] == '{') - (text[i] == ')' || text[i] == '}');
        if (depth == 0 && text[i] == '}')
            return i + 1;
    }
    return text.size();
}

using Sizes = std::map<std::string, int64_t>;

// A small one of the sizes that a line "# size NAME 1..3*k,8" of tests/cpu allows.
void read_size(const std::string &line, Sizes &sizes)
{
    std::string name, choices;
    std::istringstream(line.substr(line.find("size") + 4)) >> name >> choices;
    std::istringstream factors(choices.substr(0, choices.find(',')));
    int64_t size = 1;
    for (std::string factor; std::getline(factors, factor, '*');)
        size *= sizes.contains(factor)
                    ? sizes[factor]
                    : std::clamp(4LL, std::stoll(factor),
                                 std::stoll(factor.substr(factor.rfind('.') + 1)));
    sizes[name] = size;
}

// Backwards, since a name may begin with another.
std::string fill_in(std::string graph, const Sizes &sizes)
{
    for (auto size = sizes.rbegin(); size != sizes.rend(); ++size)
        for (size_t at; (at = graph.find("$" + size->first)) != graph.npos;)
            graph.replace(at, 1 + size->first.size(), std::to_string(size->second));
    return graph;
}

} // namespace

std::vector<std::string> harvest_graphs(const std::string &text)
{
    std::vector<std::string> graphs;
    std::istringstream lines(text);
    size_t offset = 0;
    Sizes sizes;
    for (std::string line; std::getline(lines, line); offset += line.size() + 1) {
        const size_t arrow = line.find(") => ");
        if (line.starts_with("## "))
            sizes.clear();
        else if (line.starts_with("# size "))
            read_size(line, sizes);
        else if (line.starts_with("graph"))
            graphs.push_back(fill_in(
                text.substr(offset, measure_graph(std::string_view(text).substr(offset))), sizes));
        else if (arrow != line.npos && !line.starts_with('#'))
            graphs.push_back("graph() { return " + line.substr(0, arrow + 1) + " }");
    }
    return graphs;
}

std::vector<std::string> harvest_rules(const std::string &text)
{
    const std::vector<std::string> roots = stretches(text, "<rules", ">");
    if (roots.empty())
        return {};
    std::vector<std::string> definitions = stretches(text, "<operator ", "</operator>");
    for (const std::string &function : stretches(text, "<function ", "</function>"))
        definitions.push_back(function);

    std::vector<std::string> files;
    for (std::string body : stretches(text, "<rule ", "</rule>")) {
        // A function names only those before it.
        for (auto each = definitions.rbegin(); each != definitions.rend(); ++each) {
            const size_t start = each->find('"') + 1;
            const std::string name = each->substr(start, each->find_first_of("(\"", start) - start);
            if (body.find(name + "(") != body.npos)
                body.insert(0, *each + "\n");
        }
        files.push_back(roots[0] + "\n" + body + "\n</rules>\n");
    }
    return files;
}
