// Runs two VMs, one after the other and with different options, in one process.
//
//   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_VIBEJVM_IS && cmake --build build
#include <jni.h>
#include <vibejvm.h>

#include <iostream>
#include <stdexcept>
#include <string>

class Vm {
public:
    explicit Vm(std::string option) {
        JavaVMOption options[] = {{option.data(), nullptr}};
        JavaVMInitArgs arguments = {JNI_VERSION_24, 1, options, JNI_FALSE};
        if (JNI_CreateJavaVM(&vm, reinterpret_cast<void **>(&env), &arguments) != JNI_OK) {
            throw std::runtime_error(VibeJVM_GetLastError());
        }
    }

    Vm(const Vm &) = delete;
    Vm &operator=(const Vm &) = delete;
    ~Vm() { vm->DestroyJavaVM(); }

    std::string property(const char *name) {
        jclass system = env->FindClass("java/lang/System");
        jmethodID get = env->GetStaticMethodID(system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
        auto value = static_cast<jstring>(env->CallStaticObjectMethod(system, get, env->NewStringUTF(name)));
        if (env->ExceptionCheck() || !value) throw std::runtime_error(std::string("no property ") + name);
        const char *characters = env->GetStringUTFChars(value, nullptr);
        std::string text = characters;
        env->ReleaseStringUTFChars(value, characters);
        return text;
    }

private:
    JavaVM *vm;
    JNIEnv *env;
};

int main() try {
    for (std::string turn : {"first", "second"}) {
        Vm vm("-Dturn=" + turn);
        std::cout << vm.property("turn") << ": " << vm.property("java.vm.vendor") << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
