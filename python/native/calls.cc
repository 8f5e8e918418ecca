#include "python/native/calls.h"

namespace sepset::python {

void Check(const absl::Status& status) {
  if (status.ok()) return;
  // A message may quote a file's name, which need not be UTF-8.
  const nb::object message = nb::bytes(status.message().data(), status.message().size())
                                 .attr("decode")("utf-8", "replace");
  const nb::object error = nb::module_::import_("sepset._errors")
                               .attr("refusal")(message, static_cast<int>(status.code()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

}  // namespace sepset::python
