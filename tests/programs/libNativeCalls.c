// The native half of NativeCalls.java.
#include <jni.h>
#include <stdio.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(, ) __VA_ARGS__)
#define NATIVE(type, name, ...) JNIEXPORT type Java_NativeCalls_##name(JNIEnv *env, jobject self, ##__VA_ARGS__)
#define ALL "(ZBCSIJFDLjava/lang/Object;FDFDFDFJ)"

static jclass calls;

static void collect(JNIEnv *env) {
  jclass system = JNI(FindClass, "java/lang/System");
  JNI(CallStaticVoidMethod, system, JNI(GetStaticMethodID, system, "gc", "()V"));
}

static jint doubled(JNIEnv *env, jclass class, jint value) { return 2 * value; }

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
  JNIEnv *env;
  (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_21);
  calls = JNI(NewGlobalRef, JNI(FindClass, "NativeCalls"));
  JNINativeMethod method = {"registered", "(I)I", doubled};
  JNI(RegisterNatives, calls, &method, 1);
  return JNI_VERSION_21;
}

NATIVE(jstring, mixed, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f, jdouble d, jstring t,
       jdouble d2, jfloat f2, jlong j2, jdouble d3, jfloat f3, jdouble d4, jfloat f4, jdouble d5, jbyte b2, jfloat f5,
       jstring t2) {
  char text[300];
  collect(env);
  snprintf(text, sizeof text, "%d %d %d %d %d %ld %g %g %s %g %g %ld %g %g %g %g %g %d %g %d", z, b, c, s, i, j, f, d,
           JNI(GetStringUTFChars, t, NULL), d2, f2, j2, d3, f3, d4, f4, d5, b2, f5, t2 == NULL);
  return JNI(NewStringUTF, text);
}

// These leave more in the register than the Java type holds, as C code may.
NATIVE(jint, narrowBoolean, jint bits) { return bits; }
NATIVE(jint, narrowByte, jint bits) { return bits; }
NATIVE(jint, narrowChar, jint bits) { return bits; }
NATIVE(jint, narrowShort, jint bits) { return bits; }

NATIVE(jfloat, half__F, jfloat value) { return value / 2; }
NATIVE(jdouble, half__D, jdouble value) { return value / 2; }

NATIVE(jlong, gr_000fc_000dfe_1, jlongArray values) {
  jlong copy[2];
  JNI(GetLongArrayRegion, values, 0, 2, copy);
  return copy[0] + copy[1];
}

enum { STATIC, VIRTUAL, NONVIRTUAL, CONSTRUCTOR, KINDS };

// Calls the variadic, V or A function for a kind of call.
#define CALL(form, ...)                                                                        \
  (kind == STATIC       ? JNI(CallStaticObjectMethod##form, calls, method, __VA_ARGS__)        \
   : kind == VIRTUAL    ? JNI(CallObjectMethod##form, self, method, __VA_ARGS__)               \
   : kind == NONVIRTUAL ? JNI(CallNonvirtualObjectMethod##form, self, calls, method, __VA_ARGS__) \
                        : JNI(NewObject##form, calls, method, __VA_ARGS__))

static jobject call_with_list(JNIEnv *env, jobject self, int kind, jmethodID method, ...) {
  va_list list;
  va_start(list, method);
  jobject result = CALL(V, list);
  va_end(list);
  return result;
}

NATIVE(jobjectArray, callBack, jint form) {
  jmethodID own = JNI(GetMethodID, calls, "own", ALL "Ljava/lang/String;");
  jmethodID methods[] = {JNI(GetStaticMethodID, calls, "all", ALL "Ljava/lang/String;"), own, own,
                         JNI(GetMethodID, calls, "<init>", ALL "V")};
  jobjectArray results = JNI(NewObjectArray, KINDS, JNI(FindClass, "java/lang/Object"), NULL);
  jvalue values[] = {{.z = 1},   {.b = -1},  {.c = 'c'},  {.s = -2},   {.i = -3},   {.j = 4L << 40},
                     {.f = 5.5}, {.d = 6.5}, {.l = self}, {.f = 7.5},  {.d = 8.5},  {.f = 9.5},
                     {.d = 10.5}, {.f = 11.5}, {.d = 12.5}, {.f = 13.5}, {.j = -14}};
#define VALUES 1, -1, 'c', -2, -3, 4L << 40, 5.5f, 6.5, self, 7.5f, 8.5, 9.5f, 10.5, 11.5f, 12.5, 13.5f, -14L
  for (int kind = 0; kind < KINDS; kind++) {
    jmethodID method = methods[kind];
    jobject result = form == 0 ? CALL(, VALUES) : form == 1 ? call_with_list(env, self, kind, method, VALUES) : CALL(A, values);
    JNI(SetObjectArrayElement, results, kind, result);
  }
  return results;
}

NATIVE(void, fields) {
  jfieldID tiny = JNI(GetFieldID, JNI(GetObjectClass, self), "tiny", "B"), wide = JNI(GetFieldID, calls, "wide", "J");
  jfieldID real = JNI(GetStaticFieldID, calls, "real", "D");
  JNI(SetLongField, self, wide, JNI(GetLongField, self, wide) + JNI(GetByteField, self, tiny));
  JNI(SetByteField, self, tiny, -128);
  JNI(SetStaticDoubleField, calls, real, JNI(GetStaticDoubleField, calls, real) * 3);
  JNI(SetObjectField, self, JNI(GetFieldID, calls, "text", "Ljava/lang/String;"), JNI(NewStringUTF, "set"));
}

NATIVE(jboolean, locks, jobject other) {
  jclass thread = JNI(FindClass, "java/lang/Thread");
  jmethodID holds = JNI(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z");
  JNI(MonitorEnter, other);
  collect(env);
  jboolean both = JNI(CallStaticBooleanMethod, thread, holds, self) && JNI(CallStaticBooleanMethod, thread, holds, other);
  return JNI(MonitorExit, other) == JNI_OK && both;
}

// The lengths in bytes and in characters, then the text by way of modified UTF-8 and UTF-16.
NATIVE(jstring, strings, jstring text) {
  const char *bytes = JNI(GetStringUTFChars, text, NULL);
  jstring copy = JNI(NewStringUTF, bytes);
  JNI(ReleaseStringUTFChars, text, bytes);
  jchar chars[20] = {JNI(GetStringUTFLength, copy), JNI(GetStringLength, copy)};
  JNI(GetStringRegion, copy, 0, chars[1], chars + 2);
  return JNI(NewString, chars, chars[1] + 2);
}

NATIVE(jintArray, arrays, jintArray values) {
  jint *elements = JNI(GetIntArrayElements, values, NULL);
  collect(env);
  elements[0] = 10;
  JNI(ReleaseIntArrayElements, values, elements, 0);
  elements = JNI(GetPrimitiveArrayCritical, values, NULL);
  jint last = elements[3]++;
  JNI(ReleasePrimitiveArrayCritical, values, elements, 0);
  jintArray result = JNI(NewIntArray, JNI(GetArrayLength, values) - 1);
  JNI(SetIntArrayRegion, result, 1, 1, &last);
  JNI(SetIntArrayRegion, result, 3, 1, &last);
  jboolean refused = JNI(ExceptionCheck);
  JNI(ExceptionClear);
  return refused ? result : NULL;
}

NATIVE(jboolean, references, jobject object) {
  jweak to_live = JNI(NewWeakGlobalRef, object);
  JNI(PushLocalFrame, 3000);
  jweak to_dead = JNI(NewWeakGlobalRef, JNI(NewStringUTF, "dead"));
  jobject last = NULL;
  for (int i = 0; i < 2000; i++) last = JNI(NewIntArray, i % 100);
  last = JNI(PopLocalFrame, last);
  collect(env);
  return JNI(IsSameObject, to_live, object) && JNI(IsSameObject, to_dead, NULL) && JNI(GetArrayLength, last) == 99 &&
         JNI(GetObjectRefType, last) == JNILocalRefType && JNI(GetObjectRefType, calls) == JNIGlobalRefType &&
         JNI(GetObjectRefType, to_live) == JNIWeakGlobalRefType && JNI(IsInstanceOf, object, calls);
}

NATIVE(void, raise, jboolean own) {
  if (own) JNI(ThrowNew, JNI(FindClass, "java/io/IOException"), "from C");
  else JNI(CallStaticVoidMethod, calls, JNI(GetStaticMethodID, calls, "fail", "()V"));
}

NATIVE(jint, recurse, jint depth) {
  static jmethodID recurse;
  if (!recurse) recurse = JNI(GetStaticMethodID, calls, "recurse", "(I)I");
  return depth == 0 ? 0 : depth + JNI(CallStaticIntMethod, calls, recurse, depth - 1);
}

NATIVE(jobject, buffer, jobject source) {
  return JNI(NewDirectByteBuffer, (char *)JNI(GetDirectBufferAddress, source) + 2, JNI(GetDirectBufferCapacity, source) - 2);
}
