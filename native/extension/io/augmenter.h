// What stands between a record iterator's decoder and its stock augmenters.
#pragma once

#include "engine/linux/augmenter.h"

namespace extension::images {

// The orientation of the record that this thread has just read. Its first augmenter undoes it.
inline thread_local int pending_orientation = 1;

// Throws for more than MXNET_MAX_IMAGE_PIXELS.
void check_pixels(double count);

mxnet::io::ImageAugmenter* create_augmenter(const std::string& name);

}  // namespace extension::images
