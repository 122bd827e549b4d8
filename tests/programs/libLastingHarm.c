#include <jni.h>

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_LastingHarm_##name

NATIVE(jint, inheritedConstant)(JNIEnv *env, jclass self, jclass type) {
    return (*env)->GetStaticIntField(env, type, (*env)->GetStaticFieldID(env, type, "MOST", "I"));
}

/* Against the rules, as in many libraries. */
NATIVE(jstring, callWhileThrowing)(JNIEnv *env, jclass self, jthrowable exception) {
    (*env)->Throw(env, exception);
    (*env)->FindClass(env, "LastingHarm$Lazy");
    (*env)->CallStaticVoidMethod(env, self, (*env)->GetStaticMethodID(env, self, "note", "(Ljava/lang/Throwable;)V"), exception);
    return NULL;
}

/* Hands one reference on from frame to frame. The references themselves must come round again. */
NATIVE(jboolean, reusesLocals)(JNIEnv *env, jclass self, jobject seed) {
    enum { ROUNDS = 1000 };
    jobject seen[ROUNDS], current = (*env)->NewLocalRef(env, seed);
    int distinct = 0;
    for (int round = 0; round < ROUNDS; round++) {
        (*env)->PushLocalFrame(env, 4);
        (*env)->DeleteLocalRef(env, current);
        current = (*env)->PopLocalFrame(env, (*env)->NewLocalRef(env, seed));
        int known = 0;
        while (known < distinct && seen[known] != current) known++;
        if (known == distinct) seen[distinct++] = current;
    }
    return distinct < ROUNDS / 10;
}
