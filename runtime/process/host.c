#include "process/host.h"

const FaberHost *faber_host;
bool faber_host_wants_turn;
