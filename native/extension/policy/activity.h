// Whether the engine has work.
#pragma once

namespace extension {

// Returns whether the engine had nothing else to do.
bool note_work_queued();
void note_work_done();

// It has work, or had so recently that its threads may still be spinning for more.
bool engine_is_active();

}  // namespace extension
