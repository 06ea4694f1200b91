#pragma once

#include "core/attached.h"
#include "cuda/api.h"
#include "cuda/buffers.h"

namespace gpuprof::cuda {

template <class Tracer>
void lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  Buffers::Buffer lent;
  Attached<Tracer>::with([&](Tracer& tracer) { lent = tracer.on_buffer_request(); });
  *buffer = lent.data;
  *size = lent.size;
  *max_records = 0;
}

template <class Tracer>
void take_buffer(Handle /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  Attached<Tracer>::with([&](Tracer& tracer) { tracer.on_buffer_complete(buffer, used); });
}

}  // namespace gpuprof::cuda
