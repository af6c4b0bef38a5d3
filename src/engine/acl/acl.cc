#include "flywheel/engine/acl.h"

#include "flywheel/engine/config.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"

namespace flywheel {

Status Acl::start() {
  const auto take_up_password = [this] {
    const bool is_open = engine_.settings().requirepass.empty();
    engine_.sessions().set_default_user({.takes_any_password = is_open, .needs_authentication = !is_open});
    return Status::ok();
  };
  engine_.config().on_change({"requirepass"}, take_up_password);
  return take_up_password();
}

// The only user is the default one, who may do everything.
Status Acl::permits(const Session& /*session*/, const Command& /*command*/, Arguments /*arguments*/) const {
  return Status::ok();
}

}  // namespace flywheel
