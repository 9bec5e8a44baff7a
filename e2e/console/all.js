// One process runs every file, so that they share a browser. console_test.go
// expects them in this order, each with a suite named after the file.
import "./admin.test.js";
import "./curl.test.js";
import "./customers.test.js";
import "./dead-letters.test.js";
import "./forms.test.js";
import "./live.test.js";
import "./markup.test.js";
import "./messages.test.js";
import "./moves.test.js";
import "./phone.test.js";
import "./runs.test.js";
import "./schedules.test.js";
import "./search.test.js";
import "./session.test.js";
import "./sources.test.js";
