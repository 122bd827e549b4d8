# Real clients of JNI and the invocation API.
#   $KIT/clients/python   a Python with JPype and pyjnius
#   $KIT/clients/java     jars: JNA, sqlite-jdbc, Netty
#   $KIT/clients/jna      JNA's native library, for the class path
#   $KIT/clients/root     Debian's packages of those, with their native libraries
clients=$KIT/clients
rm -rf "$clients"
# The native libraries use the system's own libffi and SQLite.
[[ $(/sbin/ldconfig -p | grep -cE 'lib(ffi\.so\.8|sqlite3\.so\.0) ') -ge 2 ]] || apt_install libffi8 libsqlite3-0
python3 -m venv "$clients/python"
"$clients/python/bin/pip" install -q --only-binary :all: JPype1==1.8.1 pyjnius==1.9.0
unpack_debs "$clients/root" libjna-{java,jni} libxerial-sqlite-jdbc-{java,jni} libslf4j-java \
  libnetty-java libjctools-java
reroot_links "$clients/root"
ln -s root/usr/share/java "$clients"

# Debian's JNA looks only in the system's folders and on the class path.
dispatch=$clients/jna/com/sun/jna/linux-$(uname -m | tr _ -)
mkdir -p "$dispatch"
cp "$clients"/root/usr/lib/*/jni/libjnidispatch.system.so "$dispatch/libjnidispatch.so"
