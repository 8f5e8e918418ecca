#include <cmath>

#include "tests/sensing/sensor_field.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// One event, and a sensor for each error rate.
Model Detector(const std::vector<double>& errors, double prior = 0.3) {
  Model model{.variables = {{"e0", {"s0", "s1"}, {}, {1 - prior, prior}}}};
  for (const double error : errors) {
    model.variables.push_back({fmt::format("d{}", model.variables.size()),
                               {"s0", "s1"},
                               {0},
                               {1 - error, error, error, 1 - error}});
  }
  return model;
}

Vendors Detectors(int agents, const Pairs& links) {
  return FieldOf(std::vector<Model>(agents, Detector({0.1, 0.49})), 1, links);
}

v1::Coverage CoverageAt(const SensorField& field, int agent) {
  const v1::QueryResponse answer = Value(field.Query(agent));
  field.Check(agent, answer);
  return answer.interpretation().coverage();
}

// The messages that the agents send from now on, as long as `messages` lives.
void Record(SensorField& field, std::vector<v1::ShareVectorsRequest>& messages) {
  field.network = [&](const std::string&, const Call& call, const auto& deliver) {
    if (const auto* message = dynamic_cast<const v1::ShareVectorsRequest*>(call.request)) {
      messages.push_back(*message);
    }
    return deliver();
  };
}

int VectorsWithNumbers(const std::vector<v1::ShareVectorsRequest>& messages) {
  int count = 0;
  for (const v1::ShareVectorsRequest& message : messages) {
    for (const v1::EventsVector& vector : message.vectors()) count += vector.repeat() ? 0 : 1;
  }
  return count;
}

TEST(Station, OnATreeAReadingCrossesEachLinkOnceInOneCumulativeVector) {
  SensorField field(Detectors(5, {{0, 1}, {1, 2}, {1, 3}, {3, 4}}));
  ASSERT_OK(field.Compile());
  ASSERT_TRUE(field.Pump());
  std::vector<v1::ShareVectorsRequest> messages;
  Record(field, messages);
  field.Read(0, 1, 1);
  ASSERT_TRUE(field.Pump());
  ASSERT_EQ(messages.size(), 4);
  for (const v1::ShareVectorsRequest& message : messages) EXPECT_EQ(message.vectors_size(), 1);
  EXPECT_EQ(messages.back().vectors(0).dataset().agents_size(), 4);
}

TEST(Station, OnLoopsAReadingsNumbersReachEachAgentOnce) {
  Pairs links;
  for (int a = 0; a < 6; ++a) {
    for (int b = 0; b < a; ++b) links.emplace_back(b, a);
  }
  SensorField field(Detectors(6, links));
  ASSERT_OK(field.Compile());
  ASSERT_TRUE(field.Pump());
  std::vector<v1::ShareVectorsRequest> messages;
  Record(field, messages);
  field.Read(2, 1, 1);
  for (const int to : {0, 1, 3, 4, 5}) field.Send(2, to);
  for (int agent = 0; agent < 6; ++agent) EXPECT_TRUE(CoverageAt(field, agent).exact());
  ASSERT_TRUE(field.Pump());
  EXPECT_EQ(VectorsWithNumbers(messages), 5);
}

TEST(Station, HundredsOfReadingsThatCancelDoNotUnderflow) {
  const Model model = Detector(std::vector<double>(300, 0.001));
  SensorField field(FieldOf({model, model, Detector({})}, 1, {{0, 1}, {1, 2}, {0, 2}}));
  ASSERT_OK(field.Compile());
  for (VariableId sensor = 1; sensor <= 300; ++sensor) {
    field.Read(0, sensor, 0);
    field.Read(1, sensor, 1);
  }
  ASSERT_TRUE(field.Pump());
  for (const int agent : {0, 2}) {
    const v1::QueryResponse answer = Value(field.Query(agent));
    EXPECT_NEAR(answer.marginals(0).probabilities(1), 0.3, 1e-10);
    EXPECT_NEAR(answer.log_evidence(), 300 * std::log(0.001 * 0.999), 1e-9);
    EXPECT_NEAR(answer.interpretation().probability(), 0.7, 1e-10);
  }
}

TEST(Station, AThresholdHoldsBackSmallChangesAndSaysSo) {
  Vendors vendors = Detectors(2, {{0, 1}});
  vendors.system.sensing->roles["a0"].send = {.threshold = 0.5};
  SensorField field(vendors);
  ASSERT_OK(field.Compile());
  ASSERT_TRUE(field.Pump());
  const int before = field.calls;
  field.Read(0, 2, 1);
  ASSERT_TRUE(field.Pump());
  EXPECT_EQ(field.calls, before);
  EXPECT_FALSE(CoverageAt(field, 1).exact());
  EXPECT_TRUE(CoverageAt(field, 0).exact());

  field.Read(0, 1, 1);
  ASSERT_TRUE(field.Pump());
  EXPECT_EQ(field.calls, before + 1);
  EXPECT_TRUE(field.Unchanged(0, field.Check(1, Value(field.Query(1))).at(0)));
}

TEST(Station, ABudgetSpacesMessagesOutAndLosesNothing) {
  for (const Topology::Sensing::SendPolicy policy :
       {Topology::Sensing::SendPolicy{.messages_per_second = 0.5}, {.bytes_per_second = 30}}) {
    Vendors vendors = Detectors(2, {{0, 1}});
    vendors.system.sensing->send = policy;
    SensorField field(vendors);
    ASSERT_OK(field.Compile());
    std::vector<v1::ShareVectorsRequest> messages;
    Record(field, messages);
    const absl::Time start = field.now();
    field.Send(0, 1);
    field.Read(0, 1, 1);
    const absl::Time next = field.Send(0, 1);
    ASSERT_EQ(messages.size(), 1);
    EXPECT_NEAR(absl::ToDoubleSeconds(next - start),
                policy.bytes_per_second > 0 ? messages[0].ByteSizeLong() / 30.0 : 2, 1e-6);
    field.Read(0, 2, 0);
    field.Wait(next - field.now());
    field.Send(0, 1);
    EXPECT_EQ(messages.size(), 2);
    EXPECT_TRUE(field.Unchanged(0, field.Check(1, Value(field.Query(1))).at(0)));
  }
}

TEST(Station, AnAgentUsesOnlyTheDataThatItListensTo) {
  Vendors vendors = Detectors(4, {{0, 1}, {1, 2}, {2, 3}});
  vendors.system.sensing->roles["a3"].listens = {"a0"};
  SensorField field(vendors);
  ASSERT_OK(field.Compile());
  for (int agent = 0; agent < 4; ++agent) field.Read(agent, 1, agent % 2);
  ASSERT_TRUE(field.Pump());
  EXPECT_THAT(CoverageAt(field, 3).missing(), ElementsAre("a1", "a2"));
  EXPECT_TRUE(CoverageAt(field, 0).exact());
}

TEST(Station, ARestartedAgentGoesOnWithWhatItStoredAndCallsItStale) {
  SensorField field(Detectors(3, {{0, 1}, {1, 2}}));
  ASSERT_OK(field.Compile());
  field.Read(2, 1, 1);
  ASSERT_TRUE(field.Pump());
  ASSERT_OK(field.agent(0).Maintain(absl::InfiniteFuture()));
  field.Restart(0);
  EXPECT_THAT(CoverageAt(field, 0).missing(), IsEmpty());
  EXPECT_FALSE(CoverageAt(field, 0).exact());
  EXPECT_EQ(Value(field.Query(0)).stale(0).agent(), "a1");
  ASSERT_TRUE(field.Pump());
  EXPECT_TRUE(CoverageAt(field, 0).exact());
}

TEST(Station, AnAgentBuiltForCasesSendsNothingLiveUntilThereIsAReading) {
  SensorField field(Detectors(3, {{0, 1}, {1, 2}}));
  ASSERT_OK(field.Compile({.expected_cases = 1}));
  const int before = field.calls;
  ASSERT_TRUE(field.Pump());
  EXPECT_EQ(field.calls, before);
  field.Read(2, 1, 1);
  ASSERT_TRUE(field.Pump());
  for (int agent = 0; agent < 3; ++agent) EXPECT_TRUE(CoverageAt(field, agent).exact());
}

TEST(Station, DifferentPriorsAreRefusedByName) {
  SensorField field(
      FieldOf({Detector({}), Detector({}), Detector({}, 0.301)}, 1, {{0, 1}, {1, 2}}));
  EXPECT_EQ(Error(field.Compile()),
            "a1 and a2 give the events different priors: they disagree on e0");
}

TEST(Station, PriorsMayBeFactoredDifferentlyButMustAgreeJointly) {
  const std::vector<std::string> states = {"s0", "s1"};
  const Model forward{
      .variables = {{"e0", states, {}, {0.5, 0.5}}, {"e1", states, {0}, {0.8, 0.2, 0.2, 0.8}}}};
  const Model backward{
      .variables = {{"e0", states, {1}, {0.8, 0.2, 0.2, 0.8}}, {"e1", states, {}, {0.5, 0.5}}}};
  const Model independent{
      .variables = {{"e0", states, {}, {0.5, 0.5}}, {"e1", states, {}, {0.5, 0.5}}}};
  EXPECT_OK(SensorField(FieldOf({forward, backward}, 2, {{0, 1}})).Compile());
  EXPECT_THAT(Error(SensorField(FieldOf({forward, independent}, 2, {{0, 1}})).Compile()),
              HasSubstr("how the events depend on one another"));
}

TEST(Station, APriorThatCouldNotBeComparedAtCompilationIsRefusedLater) {
  SensorField field(FieldOf({Detector({}), Detector({0.1}, 0.4)}, 1, {{0, 1}}));
  field.network = [](const auto&, const auto&, const auto&) { return Unavailable("cut"); };
  EXPECT_THAT(Error(field.Compile()), HasSubstr("compiled and at work"));
  field.network = nullptr;
  ASSERT_TRUE(field.Pump());
  EXPECT_THAT(CoverageAt(field, 0).missing(), ElementsAre("a1"));
  EXPECT_THAT(Error(field.agent(0).Maintain(absl::InfiniteFuture())),
              HasSubstr("different priors"));
}

TEST(Station, ALetterWithTooHighAnEpochIsGotOver) {
  SensorField field(Detectors(2, {{0, 1}}));
  ASSERT_OK(field.Compile());
  std::vector<v1::ShareVectorsRequest> messages;
  Record(field, messages);
  field.Read(0, 1, 0);
  field.Send(0, 1);
  ASSERT_EQ(messages.size(), 1);
  messages[0].set_epoch(~uint64_t{0});
  v1::ShareVectorsResponse response;
  ASSERT_OK(field.CallAs("a0", 1, messages[0], &response));
  ASSERT_TRUE(field.Pump());

  field.Read(0, 1, 1);
  ASSERT_TRUE(field.Pump());
  EXPECT_TRUE(field.Unchanged(0, field.Check(1, Value(field.Query(1))).at(0)));
}

TEST(Station, TooManyJointStatesAreRefusedBeforeAnyTableIsMade) {
  Model model;
  for (int event = 0; event < 40; ++event) {
    model.variables.push_back({fmt::format("e{}", event), {"s0", "s1"}, {}, {0.5, 0.5}});
  }
  EXPECT_THAT(Error(SensorField(FieldOf({model, model}, 40, {{0, 1}})).Compile()),
              AllOf(HasSubstr("1099511627776 joint states"), HasSubstr("limit is 16777216")));
}

TEST(Station, TheVendorMustListTheEventsAndOnlyItLearnsOfSizes) {
  SensorField field(Detectors(2, {{0, 1}}));
  field.Start(1, field.model_of(1), [](AgentOptions& options) { options.policy.events.clear(); });
  EXPECT_EQ(Error(field.Compile()),
            "sensor interpretation needs e0 among the `events` in a1's config");

  v1::ConfigureRequest request;
  request.set_compilation(uint64_t{9} << 32);
  request.set_agent("a1");
  request.mutable_sensing()->add_events("e0");
  request.mutable_sensing()->set_agents("a1");
  field.Start(1, field.model_of(1), [](AgentOptions& options) { options.memory_limit_bytes = 1; });
  EXPECT_THAT(Error(field.CallOne<v1::ConfigureResponse>(field.control(), 1, request)),
              AllOf(HasSubstr("only its owner"), Not(HasSubstr("MB"))));
  EXPECT_THAT(Value(DescribeAgents(field))[1].private_failure(), HasSubstr("MB"));
}

TEST(Station, AMalformedLetterChangesNothing) {
  SensorField field(Detectors(3, {{0, 1}, {1, 2}}));
  ASSERT_OK(field.Compile());
  field.Read(0, 1, 1);
  std::vector<v1::ShareVectorsRequest> messages;
  Record(field, messages);
  field.Send(0, 1);
  using Fault = void (*)(v1::ShareVectorsRequest&);
  for (const Fault fault : std::initializer_list<Fault>{
           [](auto& l) { l.mutable_vectors(0)->add_log_likelihoods(0); },
           [](auto& l) { l.mutable_vectors(0)->set_log_likelihoods(0, NAN); },
           [](auto& l) { l.mutable_vectors(0)->set_log_likelihoods(0, 1e300); },
           [](auto& l) { l.mutable_vectors(0)->clear_dataset(); },
           [](auto& l) { l.mutable_vectors(0)->mutable_dataset()->set_agents(0, 1); },
           [](auto& l) { l.mutable_vectors(0)->mutable_dataset()->set_agents(0, 3); },
           [](auto& l) { l.mutable_vectors(0)->mutable_dataset()->set_times(0, -1); },
           [](auto& l) { l.mutable_vectors(0)->mutable_dataset()->clear_epochs(); },
           [](auto& l) { *l.add_vectors() = l.vectors(0); }, [](auto& l) { l.add_without(3); },
           [](auto& l) { l.set_field(l.field() + 1); }}) {
    v1::ShareVectorsRequest message = messages.at(0);
    message.set_sequence(99);
    message.mutable_vectors(0)->mutable_dataset()->set_revisions(0, 99);
    message.mutable_vectors(0)->set_log_likelihoods(1, -5);
    fault(message);
    v1::ShareVectorsResponse response;
    EXPECT_FALSE(field.CallAs("a0", 1, message, &response).ok());
    EXPECT_THAT(CoverageAt(field, 1).missing(), ElementsAre("a2"));
  }
}

}  // namespace
}  // namespace sepset::testing
