#include <hdf5.h>

static double values[100000];

int main(void) {
  const hsize_t size = sizeof values / sizeof *values;
  const hid_t file = H5Fcreate("lines", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t set = H5Dcreate(file, "values", H5T_NATIVE_DOUBLE, H5Screate_simple(1, &size, NULL),
                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  for (int i = 0; i < 50; ++i)
    H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);  // @write
  return H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0 || H5Dclose(set) < 0 ||
         H5Fclose(file) < 0;
}
