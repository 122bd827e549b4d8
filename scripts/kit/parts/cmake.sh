# For building the example hosts: $KIT/cmake/bin has cmake, ninja and pkgconf.
conda_env "$KIT/cmake" 'cmake>=3.24' ninja pkgconf
has c++ || apt_install g++
