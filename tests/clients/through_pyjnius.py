"""pyjnius finds the library under JAVA_HOME, and implements an interface in Python."""

from jnius import JavaException, PythonJavaClass, autoclass, java_method


class ByLength(PythonJavaClass):
    __javainterfaces__ = ("java/util/Comparator",)

    @java_method("(Ljava/lang/Object;Ljava/lang/Object;)I")
    def compare(self, first: str, second: str) -> int:
        return len(first) - len(second)


print(autoclass("java.lang.System").getProperty("java.vm.name").split()[0])
words = autoclass("java.util.ArrayList")()
for word in ("pear", "fig", "banana"):
    words.add(word)
autoclass("java.util.Collections").sort(words, ByLength())
print(words.toString())
try:
    autoclass("java.lang.Integer").parseInt("x")
except JavaException as error:
    print(error.innermessage)
