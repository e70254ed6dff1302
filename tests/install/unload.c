/* Loads the plugin named, uses it and unloads it, many times. It links to neither declops nor
 * OpenMP, so nothing here keeps them in memory while their threads spin. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 20; round++) {
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
    void *symbol = plugin == NULL ? NULL : dlsym(plugin, "copy_on_threads");
    if (symbol == NULL) {
      fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
    int (*copy_on_threads)(void) = NULL;
    memcpy((void *)&copy_on_threads, (void *)&symbol, sizeof symbol);
    if (copy_on_threads() != 0 || dlclose(plugin) != 0) return 1;
  }
  return 0;
}
