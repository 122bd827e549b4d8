"""JPype creates the VM on the process's first thread, and attaches Python's threads as daemons."""

import threading

import jpype

jpype.startJVM("--enable-native-access=ALL-UNNAMED")
java = jpype.JPackage("java")
print(str(java.lang.System.getProperty("java.vm.name")).split()[0])

words = java.util.ArrayList(["pear", "fig", "banana"])
words.sort(jpype.JProxy("java.util.Comparator", dict={"compare": lambda a, b: len(a) - len(b)}))
print(words)
print(sum(memoryview(jpype.JArray(jpype.JInt)(range(100))).tobytes()))

try:
    java.lang.Integer.parseInt("x")
except java.lang.NumberFormatException as error:
    print(error.getMessage())

cycle = java.util.ArrayList()
cycle.add(java.util.List.of(cycle))
try:
    cycle.hashCode()
except java.lang.StackOverflowError:
    print("overflowed")

thread = threading.Thread(target=lambda: print(java.lang.Thread.currentThread().isDaemon()))
thread.start()
thread.join()
