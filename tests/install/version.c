// Prints the version of the installed headers, and that of the library.
#include <kryloom.h>
#include <stdio.h>

#if !KRY_VERSION_AT_LEAST(0, 1) || KRY_VERSION_AT_LEAST(KRY_VERSION_MAJOR, KRY_VERSION_MINOR + 1) ||                   \
    !KRY_VERSION_AT_LEAST(KRY_VERSION_MAJOR - 1, KRY_VERSION_MINOR + 1)
#error "KRY_VERSION_AT_LEAST is wrong"
#endif

int main(void) {
  printf("%d.%d.%d %s\n", KRY_VERSION_MAJOR, KRY_VERSION_MINOR, KRY_VERSION_PATCH, kry_version());
}
