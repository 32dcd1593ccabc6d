// Serves: cuda(Get|Set)Device$
// The current device, where there may be several. `models/devices.py` keeps it.
int __fp_device;
