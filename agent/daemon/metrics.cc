#include "agent/daemon/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <algorithm>

namespace sepset {

struct Metrics::Families : prometheus::Collectable {
  template <typename Metric>
  prometheus::Family<Metric>& Add(prometheus::detail::Builder<Metric> builder, const char* name,
                                  const char* help) {
    return builder.Name(name).Help(help).Register(registry);
  }
  prometheus::Gauge& AddGauge(const char* name, const char* help) {
    return Add(prometheus::BuildGauge(), name, help).Add({});
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    const v1::GetStatusResponse now = status();
    phase.Set(now.phase());
    stale.Set(now.stale_size());
    impossible.Set(now.impossible_evidence() ? 1 : 0);
    ignoring.Set(std::ranges::count_if(now.stale(), &v1::Stale::ignores_evidence));
    communicated.Set(now.communicated_at().seconds());
    return registry.Collect();
  }

  std::function<v1::GetStatusResponse()> status;
  prometheus::Registry registry;
  prometheus::Gauge& phase =
      AddGauge("sepset_phase", "1 uncompiled, 2 triangulated, 3 compiled, 4 ready.");
  prometheus::Gauge& stale =
      AddGauge("sepset_stale_parts", "Parts of the system whose latest evidence is missing.");
  prometheus::Gauge& impossible =
      AddGauge("sepset_impossible_evidence", "1 while contradictory evidence stops every answer.");
  prometheus::Gauge& ignoring = AddGauge("sepset_agents_ignoring_evidence",
                                         "Agents whose stored evidence does not fit their model.");
  prometheus::Gauge& communicated = AddGauge("sepset_communicated_timestamp_seconds",
                                             "The time as of which the others' evidence counts.");
  prometheus::Family<prometheus::Counter>& calls =
      Add(prometheus::BuildCounter(), "sepset_calls_total",
          "Calls served for neighbours and the coordinator.");
  prometheus::Family<prometheus::Histogram>& seconds =
      Add(prometheus::BuildHistogram(), "sepset_call_seconds", "How long those calls took.");
  prometheus::Family<prometheus::Counter>& messages =
      Add(prometheus::BuildCounter(), "sepset_sent_messages_total", "Messages sent to neighbours.");
  prometheus::Family<prometheus::Counter>& bytes =
      Add(prometheus::BuildCounter(), "sepset_sent_bytes_total", "The size of those messages.");
};

struct Metrics::Listener : prometheus::Exposer {
  using Exposer::Exposer;
};

Metrics::Metrics(std::function<v1::GetStatusResponse()> status)
    : families_(std::make_shared<Families>()) {
  families_->status = std::move(status);
}

Metrics::~Metrics() = default;

absl::Status Metrics::Listen(const std::string& address) {
  try {
    listener_ = std::make_unique<Listener>(address);
  } catch (const std::exception&) {
    return Unavailable("cannot serve metrics on {}; is the port in use, or the host another's?",
                       address);
  }
  listener_->RegisterCollectable(families_);
  return absl::OkStatus();
}

void Metrics::CountServed(const GrpcServer::FinishedCall& call) {
  const std::string method(call.method);
  families_->calls.Add({{"method", method}, {"code", absl::StatusCodeToString(call.status.code())}})
      .Increment();
  families_->seconds
      .Add({{"method", method}},
           prometheus::Histogram::BucketBoundaries{0.001, 0.01, 0.1, 1, 10, 100})
      .Observe(absl::ToDoubleSeconds(call.duration));
}

void Metrics::CountSent(std::string_view neighbour, const Message& message) {
  const prometheus::Labels labels = {{"neighbour", std::string(neighbour)}};
  families_->messages.Add(labels).Increment();
  families_->bytes.Add(labels).Increment(message.ByteSizeLong());
}

}  // namespace sepset
