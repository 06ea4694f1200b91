#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>

namespace gpuprof {

// A zeroed array that never moves or allocates again. It comes from mmap, so it
// stays out of the workload's heap and costs memory only where it has been used.
template <class T>
class FixedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit FixedArray(size_t capacity) : capacity_(capacity) {
    void* memory = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes(), MADV_NOHUGEPAGE);
    data_ = static_cast<T*>(memory);
  }
  ~FixedArray() { munmap(data_, bytes()); }
  FixedArray(const FixedArray&) = delete;
  FixedArray& operator=(const FixedArray&) = delete;

  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& back() { return data_[size_ - 1]; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == capacity_; }

  // Callers keep within capacity.
  T& push_back(const T& value) { return data_[size_++] = value; }
  void resize(size_t size) { size_ = size; }
  void assign(const T* from, const T* to) {
    size_ = static_cast<size_t>(to - from);
    memmove(data_, from, size_ * sizeof(T));
  }

 private:
  size_t bytes() const { return capacity_ * sizeof(T); }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_;
};

}  // namespace gpuprof
