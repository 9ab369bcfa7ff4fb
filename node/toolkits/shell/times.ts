/** From SIGTERM to SIGKILL. */
export const GRACE = 1000;
/** After a program's exit, what its children get to finish writing. */
export const LINGER = 250;
