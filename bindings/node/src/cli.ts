#!/usr/bin/env node
/** The `tellin` command. */

import { native } from "./native.js";

process.exit(native.main(["tellin", ...process.argv.slice(2)]));
