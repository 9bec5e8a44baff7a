import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig([
  globalIgnores(["bin/", "data/"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin } },
]);
