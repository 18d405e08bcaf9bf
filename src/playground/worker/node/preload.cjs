// Node loads this before the program, through NODE_OPTIONS. It does for Node what `worker/hooks` does for Python.
"use strict";

if (require("node:fs").existsSync(process.env._PLAYGROUND_SOCKET ?? "")) {
  require("./link.cjs").sayHello();
  require("./base_urls.cjs").patch();
  require("./generated.cjs").patch();
  require("./timers.cjs").patch();
  require("./fetch.cjs").patch();
  require("./http.cjs").patch();
  require("./unreadable.cjs").patch();
  require("./typed_input.cjs").patch();
  require("node:module").syncBuiltinESMExports();
}
