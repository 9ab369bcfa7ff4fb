export { RoomProvider, type RoomProviderProps } from "./provider.js";
export { type RoomState, useRoom } from "./room-state.js";
export { type ToolkitState, type UseToolkitOptions, useToolkit } from "./use-toolkit.js";
