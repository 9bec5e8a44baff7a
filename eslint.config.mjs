import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig([
  globalIgnores(["bin/", "data/"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["api/console/**", "api/portal/**", "e2e/console/**", "e2e/portal/**"], languageOptions: { globals: globals.browser } },
]);
