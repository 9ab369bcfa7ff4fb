type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `is<T>()(value)` compiles only if the value's type is exactly `T`. */
export declare function is<T>(): <V>(value: V, ...differs: Same<T, V> extends true ? [] : [never]) => void;
