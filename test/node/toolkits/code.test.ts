import { describe } from "vitest";
// Here, so that its clean-up follows the last topic.
import "./code/stage.js";

// The topics share one process, because loading the SDK takes longer than most of them do.
describe("programs", () => import("./code/programs.js"));
describe("boundaries", () => import("./code/boundaries.js"));
describe("files", () => import("./code/files.js"));
describe("limits", () => import("./code/limits.js"));
describe("hand-over", () => import("./code/hand-over.js"));
describe("repeats", () => import("./code/repeats.js"));
describe("types", () => import("./code/types.js"));
