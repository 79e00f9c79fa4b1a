// Shared ownership within one thread. The linker copies such pointers for every fault, and std::shared_ptr's
// counts are atomic.
#pragma once

// GCC cannot see that a small_vector which uses its own storage is short, and warns when one is moved.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include <boost/container/small_vector.hpp>
#pragma GCC diagnostic pop

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace uvmprof::analysis {

template <typename Derived>
using Counted = boost::intrusive_ref_counter<Derived, boost::thread_unsafe_counter>;

template <typename Value>
using Shared = boost::intrusive_ptr<Value>;

// A list that nearly always has one or two items, which then need no allocation.
template <typename Item>
using Few = boost::container::small_vector<Item, 2>;

}  // namespace uvmprof::analysis
