#include "flywheel/base/result.h"

namespace flywheel {

Status::Status(Error error) : text_(new std::string(error.text)) {}

Status Status::failure(std::string text) {
  Status status;
  status.text_.reset(new std::string(std::move(text)));
  return status;
}

void Status::Deleter::operator()(std::string* text) const { delete text; }

}  // namespace flywheel
