#include "filters/device/backend.hpp"

namespace hst {

void Backend::deflate(const DeflateJob& /*job*/) {
  throw Error(concat("the back end of ", device().name(), " has no deflate encoder"));
}

void Backend::decode_blocks(const DecodeJob& /*job*/) {
  throw Error(concat("the back end of ", device().name(), " has no LZ4 decoder"));
}

void Backend::for_each_task(Index count, Index /*workers*/, const std::function<void(Index, Index)>& body) {
  for (Index task = 0; task < count; ++task) body(task, 0);
}

}  // namespace hst
