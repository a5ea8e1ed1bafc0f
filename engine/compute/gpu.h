#pragma once

#include <string>
#include <vector>

#include "engine/compute/backend.h"

namespace residua {

struct Card {
  std::string name;
  Index memory = 0;
  std::string capability;  ///< "9.0"
  std::string uuid;
};

struct CardList {
  std::string driver;  ///< The newest CUDA that it runs: "13.0".
  std::vector<Card> cards;
};

/// Asks the NVIDIA driver alone, so it is quick where there is none. Throws, with the reason,
/// unless there is a card.
CardList find_cards();

/// Loads the CUDA module, for good, and opens one of the visible cards. The backend has not been
/// checked: `Devices` does that. `RESIDUA_CUDA_MODULE` names a module in place of the one beside
/// the program.
std::shared_ptr<Backend> open_gpu(Precision precision, int threads, int card = 0);

/// Differs whenever the card, the driver's library or the module does.
std::string gpu_installation(int card);

}  // namespace residua
