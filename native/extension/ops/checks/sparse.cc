#include "ops/checks/sparse.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "call/refusal.h"
#include "call/values.h"

namespace extension {
namespace {

using Inputs = std::vector<StoredArray>;

void check_divisor(const Inputs& in, const Keywords& keywords) {
  if (is_floating(in[0].values.type)) return;
  const auto divisors =
      in.size() > 1 ? values_of(in[1].values) : std::vector{keywords.real("scalar").value_or(1)};
  require(std::none_of(divisors.begin(), divisors.end(), [](double x) { return std::abs(x) < 1; }),
          "integer division by zero");
}

void check_retain(const Inputs& in, const Keywords&) {
  checked_integers(in[1].values, 0, in[0].shape[0] - 1, "indices");
  // Before they are cut, since check_numeric_gradient moves each a little.
  const auto rows = values_of(in[1].values);
  require(std::adjacent_find(rows.begin(), rows.end(), std::greater_equal()) == rows.end(),
          "indices must be in ascending order, without repeats");
}

void check_slice(const Inputs& in, const Keywords& keywords) {
  for (const char* name : {"begin", "end"}) {
    const auto bounds = keywords.optional_integers(name);
    for (int axis = 0; axis < std::min<int>(bounds.size(), in[0].ndim); ++axis) {
      const Index bound = bounds[axis].value_or(0), length = in[0].shape[axis];
      require(bound >= -length && bound <= length, name, " is ", bound, " on an axis of length ",
              length, " of a CSR matrix");
    }
  }
}

void check_mean(const Inputs& in, const Keywords&) {
  require(in[0].extent(0, in[0].ndim) > 0, "sparse data must not be empty");
}

void check_edge_id(const Inputs& in, const Keywords&) {
  require_within(in[1].values, 0, in[0].rows() - 1, "u");
}

// The graph operators check their arguments among their threads, where an error ends the process.

void check_graph(const StoredArray& graph) {
  require(graph.ndim == 2 && graph.values.type == Type::kInt64,
          "the graph must be a CSR matrix of int64");
}

std::vector<Index> checked_vertices(const StoredArray& vertices, const StoredArray& graph) {
  check_graph(graph);
  require(graph.rows() == graph.columns(), "the graph must be square, not ", graph);
  require(vertices.values.type == Type::kInt64, "the vertices must be int64");
  return checked_integers(vertices.values, 0, graph.rows() - 1, "the vertices");
}

void check_subgraph(const Inputs& in, const Keywords&) {
  for (size_t i = 1; i < in.size(); ++i) {
    const auto vertices = checked_vertices(in[i], in[0]);
    require(!vertices.empty(), "there must be a vertex");
    require(std::is_sorted(vertices.begin(), vertices.end()), "the vertices must be sorted");
  }
}

template <size_t kFirstSeeds>
void check_sampling(const Inputs& in, const Keywords& keywords) {
  require(keywords.integer("num_neighbor").value_or(2) >= 0, "num_neighbor must not be negative");
  for (size_t i = kFirstSeeds; i < in.size(); ++i) {
    require(Index(checked_vertices(in[i], in[0]).size()) <=
                keywords.integer("max_num_vertices").value_or(100),
            "there are more seeds than max_num_vertices");
  }
  if (kFirstSeeds == 1) return;
  require(in[1].values.size == in[0].rows(), "probability must have an element for each vertex");
  require_within(in[1].values, 0, INFINITY, "probability");
}

void check_compaction(const Inputs& in, const Keywords& keywords) {
  const auto sizes = keywords.integers("graph_sizes").value();
  require(2 * sizes.size() == in.size(), "graph_sizes must have an element for each graph");
  for (size_t i = 0; i < sizes.size(); ++i) {
    const StoredArray& graph = in[i];
    const Tensor& list = in[sizes.size() + i].values;
    check_graph(graph);
    require(list.type == Type::kInt64 && list.size == graph.rows() + 1,
            "the vertices must be int64, one for each row of the graph and then their number");
    require(sizes[i] > 0 && sizes[i] < list.size && sizes[i] == list.as<Index>()[list.size - 1],
            "graph_sizes must be the numbers of vertices");
    const auto vertices =
        checked_integers(list.part(0, sizes[i]), 0, graph.columns() - 1, "the vertices");
    const std::set<Index> known(vertices.begin(), vertices.end());
    for (double column : values_of(graph.column_indices)) {
      require(known.count(column) > 0, "an edge leads to ", column, ", which is not a vertex");
    }
  }
}

}  // namespace

Index sort_columns(Index rows, const std::int64_t* starts, std::int64_t* columns,
                   const Tensor& values) {
  with_elements(values.type, values.data, [&](auto* elements) {
    std::vector<std::pair<std::int64_t, std::decay_t<decltype(*elements)>>> entries;
    for (Index row = 0; row < rows; ++row) {
      const Index begin = starts[row], end = starts[row + 1];
      if (std::is_sorted(columns + begin, columns + end)) continue;
      entries.clear();
      for (Index i = begin; i < end; ++i) entries.emplace_back(columns[i], elements[i]);
      std::sort(entries.begin(), entries.end(), [](auto a, auto b) { return a.first < b.first; });
      for (Index i = begin; i < end; ++i) std::tie(columns[i], elements[i]) = entries[i - begin];
    }
  });
  return starts[rows];
}

SparseCheck sparse_check_for(const std::string& name) {
  static const std::map<std::string, SparseCheck> checks = {
      {"broadcast_div", check_divisor},
      {"_div_scalar", check_divisor},
      {"_scatter_elemwise_div", check_divisor},
      {"_sparse_retain", check_retain},
      {"mean", check_mean},
      {"slice", check_slice},
      {"_contrib_edge_id", check_edge_id},
      {"_contrib_dgl_subgraph", check_subgraph},
      {"_contrib_dgl_csr_neighbor_uniform_sample", check_sampling<1>},
      {"_contrib_dgl_csr_neighbor_non_uniform_sample", check_sampling<2>},
      {"_contrib_dgl_graph_compact", check_compaction},
  };
  return checks.count(name) > 0 ? checks.at(name) : nullptr;
}

}  // namespace extension
