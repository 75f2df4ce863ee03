/* Ending the command at once, whatever it is doing, with an error and without a half-written file:
 * for a signal, for --timeout, and when a mapped file or the memory gives out. */
#ifndef OW_TOOLS_CLI_STOP_H
#define OW_TOOLS_CLI_STOP_H

/* Called once, by the main thread. The rest is for that thread too. */
void stop_install(void);
/* Fails with status 1 when so much time has passed from now. 0 or less takes the limit away. */
void stop_after(double seconds);

/* Between these, a stop waits. They nest. */
void stop_hold(void);
void stop_release(void);

/* Has a stop remove `folder` and the files in it, until the same pointer is forgotten. */
void stop_add_scratch(const char *folder);
void stop_forget_scratch(const char *folder);

#endif
