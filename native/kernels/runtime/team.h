// The threads under parallel.h. They are OpenMP's, unless a platform has its own team.cc.
#pragma once

namespace kernels {

// How many threads a parallel loop started here could use.
int available_threads();
bool is_in_team();

// Calls the body on up to `members` threads, each with its own number. It must not throw.
using MemberBody = void (*)(void* closure, int member);
void gather_team(int members, MemberBody body, void* closure);

}  // namespace kernels
