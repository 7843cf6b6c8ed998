// A program that unpacks or compiles a library often deletes the file as soon as it is loaded, or loads it
// from a memfd. The collector needs that file for names, and by the first sample it can't be opened any more.
#pragma once

#include "interposer/loader.h"

namespace ov::interposer {

// For an object that is being loaded. Hands its file to the collector if the file was made a short while ago.
void offer_if_new(const LoadedObject& object);

}  // namespace ov::interposer
