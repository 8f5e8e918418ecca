// The extension sepset._native, which translates between Python's values and the library's.
// src/sepset/_native.pyi describes it. A variable is known by its copy's place in the catalogue.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "common/model/network.h"
#include "common/model/write_bif.h"
#include "common/topology/system.h"
#include "coordinator/fleet/communicate.h"
#include "library/evidence.h"
#include "library/system_impl.h"
#include "python/native/arrays.h"
#include "python/native/calls.h"
#include "python/native/factorize.h"
#include "python/native/python_fleet.h"

namespace sepset::python {
namespace {

using Strings = std::vector<std::string>;
using Families = std::vector<std::tuple<std::string, Strings, Strings, Input<double>>>;
using Columns = std::vector<std::tuple<std::string, Strings, Input<int>>>;

Network NetworkOf(const Families& families) {
  Network network;
  for (const auto& [name, states, parents, table] : families) {
    network.variables.push_back(
        {name, states, parents, {table.data(), table.data() + table.size()}});
  }
  return network;
}

nb::list FamiliesOf(Network network) {
  const nb::capsule owner = Keep(std::move(network));
  nb::list families;
  for (const auto& [name, states, parents, table] :
       static_cast<Network*>(owner.data())->variables) {
    families.append(nb::make_tuple(name, states, parents, ArrayOf<double>(table, owner)));
  }
  return families;
}

Evidence EvidenceOf(const nb::list& items) {
  Evidence evidence;
  evidence.reserve(items.size());
  for (const nb::handle item : items) {
    const auto fields = nb::cast<nb::tuple>(item);
    Observation& observation = evidence.emplace_back();
    observation.variable = nb::cast<std::string>(fields[0]);
    if (fields.size() == 2) {
      observation.state = nb::cast<std::string>(fields[1]);
    } else {
      observation.likelihood_states = nb::cast<Strings>(fields[1]);
      observation.likelihood = nb::cast<std::vector<double>>(fields[2]);
    }
  }
  return evidence;
}

Query QueryOf(std::optional<Strings> names, const nb::list& evidence, bool mpe = false) {
  const bool some = !names || !names->empty();
  return {.variables = std::move(names).value_or(Strings()),
          .evidence = EvidenceOf(evidence),
          .mpe = mpe,
          .report_variables = some};
}

// Calls `ask` with the query, to which it adds the token that Ctrl-C stops.
template <typename Ask>
auto Answer(const System& system, double cases, Query& query, const Ask& ask) {
  // Some ten milliseconds, so that Ctrl-C is never held up for long.
  constexpr double kShortWork = 1e7;
  const CaseCost& cost = system.impl().cost();
  const bool may_take_long =
      !system.impl().fleet().in_process() || cases * (cost.work + cost.numbers) > kShortWork;
  return Value(WithoutGil(may_take_long, [&](std::stop_token stop) {
    query.stop = std::move(stop);
    return ask();
  }));
}

template <typename Variables>
std::vector<int> PlacesOf(const System& system, const Variables& variables) {
  std::vector<int> places;
  places.reserve(variables.size());
  for (const VariableInfo* variable : variables) {
    places.push_back(static_cast<const Catalogue::Copy*>(variable) -
                     system.impl().catalogue().all().data());
  }
  return places;
}

nb::tuple ArraysOf(const System& system, const Results& results) {
  const nb::capsule owner = Keep(results);
  nb::list interpretations;
  for (const Interpretation& each : results.interpretations()) {
    interpretations.append(
        nb::make_tuple(each.agent, PlacesOf(system, each.events), ArrayOf<int>(each.states, owner),
                       ArrayOf<double>(each.probabilities, owner), each.exact, each.missing));
  }
  return nb::make_tuple(PlacesOf(system, results.variables()), ArrayOf(results.marginals(), owner),
                        ArrayOf(results.log_evidence(), owner), ArrayOf(results.mpe(), owner),
                        ArrayOf(results.mpe_log_probability(), owner), interpretations);
}

// Plain lists, since making an array takes as long as answering a small question.
nb::tuple Ask(const System& system, std::optional<Strings> names, const nb::list& evidence,
              bool mpe) {
  Query query = QueryOf(std::move(names), evidence, mpe);
  const Results results = Answer(system, 1, query, [&] { return system.Ask(query); });
  const bool has_more = mpe || !results.interpretations().empty();
  return nb::make_tuple(PlacesOf(system, results.variables()),
                        std::vector(results.marginals().begin(), results.marginals().end()),
                        results.log_evidence()[0],
                        has_more ? nb::object(ArraysOf(system, results)) : nb::none());
}

nb::tuple Run(const System& system, size_t cases, const Columns& columns,
              std::optional<Strings> names, const nb::list& evidence, bool mpe) {
  Query query = QueryOf(std::move(names), evidence, mpe);
  return ArraysOf(
      system, Answer(system, cases, query, [&] {
        CaseTable table{.cases = cases};
        for (const auto& [name, values, codes] : columns) {
          table.columns.push_back({name, values, {codes.data(), codes.data() + codes.size()}});
        }
        return system.Run(table, query);
      }));
}

constexpr double kUnknownCases = std::numeric_limits<double>::infinity();

nb::tuple RankTests(const System& system, const Strings& targets, std::optional<Strings> candidates,
                    const nb::list& evidence) {
  Query query = QueryOf(std::move(candidates), evidence);
  const TestRanking ranking =
      Answer(system, kUnknownCases, query, [&] { return system.RankTests(targets, query); });
  nb::list tests;
  for (const auto& [variable, bits] : ranking.tests) tests.append(nb::make_tuple(variable, bits));
  return nb::make_tuple(tests, ranking.target_bits);
}

nb::list Sample(const System& system, size_t cases, uint64_t seed, std::optional<Strings> names,
                const nb::list& evidence) {
  Query query = QueryOf(std::move(names), evidence);
  const nb::capsule owner =
      Keep(Answer(system, kUnknownCases, query, [&] { return system.Sample(cases, seed, query); }));
  nb::list columns;
  for (const CaseTable::Column& column : static_cast<CaseTable*>(owner.data())->columns) {
    columns.append(ArrayOf<int>(column.codes, owner));
  }
  return columns;
}

nb::list Copies(const System& system) {
  nb::list copies;
  for (const Catalogue::Copy& copy : system.impl().catalogue().all()) {
    copies.append(
        nb::make_tuple(copy.label, copy.name, copy.agent, copy.states, copy.id, copy.event));
  }
  return copies;
}

std::vector<int> Find(const System& system, std::string_view name) {
  const Catalogue& catalogue = system.impl().catalogue();
  const Catalogue::Copy* const copy = Value(catalogue.Find(name));
  const bool every_copy = copy->event && !catalogue.NamesOneCopy(name, *copy);
  return PlacesOf(system, every_copy ? catalogue.copies(copy->id) : Catalogue::Copies{copy});
}

std::optional<std::string> FindState(const System& system, int place, std::string_view value) {
  const Catalogue& catalogue = system.impl().catalogue();
  const Catalogue::Copy& home = catalogue.home(catalogue.all()[place].id);
  const std::optional<int> state = Value(catalogue.vocabulary().FindStateOrGap(home.id, value));
  return state ? std::optional(home.states[*state]) : std::nullopt;
}

// On the caller's thread, where Python's own waiting for a daemon notices Ctrl-C.
bool Communicate(const System& system, bool mpe) {
  return Value(WithoutGil(/*may_take_long=*/false,
                          [&](const std::stop_token&) {
                            return CommunicateLive(system.impl().fleet(), system.impl().tree(),
                                                   mpe);
                          }))
      .impossible;
}

nb::dict Networks(const System& system) {
  const Fleet& fleet = system.impl().fleet();
  nb::dict networks;
  for (int agent = 0; agent < fleet.size(); ++agent) {
    networks[nb::cast(fleet.name(agent))] = FamiliesOf(ToNetwork(*fleet.model(agent)));
  }
  return networks;
}

System Load(const std::filesystem::path& file, double expected_cases, int threads) {
  return Value(WithoutGil(/*may_take_long=*/true, [&](std::stop_token stop) {
    return System::Load(file, {expected_cases, threads, std::move(stop)});
  }));
}

System Create(const std::optional<std::string>& topology,
              const std::map<std::string, Families>& given, double expected_cases, int threads) {
  std::map<std::string, Network> networks;
  for (const auto& [agent, families] : given) networks[agent] = NetworkOf(families);
  return Value(
      WithoutGil(/*may_take_long=*/true, [&](std::stop_token stop) -> absl::StatusOr<System> {
        const LoadOptions options{expected_cases, threads, std::move(stop)};
        if (topology) {
          SEPSET_ASSIGN_OR_RETURN(const Topology parsed, ParseSystem(*topology));
          return System::Create(parsed, networks, options);
        }
        if (networks.size() != 1) return InvalidArgument("several networks need a topology");
        return System::Create(networks.begin()->second, options, networks.begin()->first);
      }));
}

System Attach(const std::filesystem::path& file, nb::callable control, nb::callable owner,
              int threads) {
  const auto fleet =
      NewPythonFleet(Value(ReadStandingSystem(file)), std::move(control), std::move(owner));
  const RootedTree tree = Value(RootHypertree(fleet->system()));
  return Value(WithoutGil(/*may_take_long=*/false, [&](const std::stop_token&) {
    return AttachSystem(fleet, tree, threads);
  }));
}

}  // namespace
}  // namespace sepset::python

NB_MODULE(_native, module) {
  using namespace sepset;
  using namespace sepset::python;
  using namespace nanobind::literals;

  nb::class_<System>(module, "System")
      .def("copies", Copies)
      .def("distinct", [](const System& self) { return PlacesOf(self, self.variables()); })
      .def("find", Find)
      .def("find_state", FindState)
      .def(
          "select",
          [](const System& self, std::optional<Strings> names) {
            return PlacesOf(self, Value(self.Select(QueryOf(std::move(names), {}))));
          },
          "names"_a.none())
      .def("check",
           [](const System& self, const nb::list& evidence) {
             Check(ResolveEvidence(self.impl().catalogue(), EvidenceOf(evidence)).status());
           })
      .def("ask", Ask, "names"_a.none(), "evidence"_a, "mpe"_a)
      .def("run", Run, "cases"_a, "columns"_a, "names"_a.none(), "evidence"_a, "mpe"_a)
      .def("rank_tests", RankTests, "targets"_a, "candidates"_a.none(), "evidence"_a)
      .def("sample", Sample, "cases"_a, "seed"_a, "names"_a.none(), "evidence"_a)
      .def("communicate", Communicate)
      .def("networks", Networks)
      .def("topology", [](const System& self) -> std::optional<std::string> {
        const Topology& topology = self.topology();
        if (topology.agents.size() == 1 && !topology.sensing) return std::nullopt;
        return ToJson(topology);
      });
  module.def("factorize_by_identity", FactorizeByIdentity);
  module.def("load", Load);
  module.def("create", Create, "topology"_a.none(), "networks"_a, "expected_cases"_a, "threads"_a);
  module.def("attach", Attach);
  module.def("to_bif",
             [](const Families& families) { return ToBif(Value(ToModel(NetworkOf(families)))); });
}
