import type { JsonSchemaType } from "@modelcontextprotocol/client";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import { messageOf } from "@toolyard/core/domain";
import type { ListedTool } from "./declarations.ts";
import type { OutputCheck } from "./reply.ts";

const MAX_MESSAGE_LENGTH = 500;

/** A schema that cannot be compiled is reported to `warn`, and checks nothing. */
export function compileOutputCheck(
  output: NonNullable<ListedTool["output"]>,
  warn: (why: string) => void,
): OutputCheck {
  try {
    if ("flaw" in output) throw new Error(output.flaw);
    // A validator remembers schemas by `$id`, which tools may share or change.
    const validate = new AjvJsonSchemaValidator().getValidator(output.schema as JsonSchemaType);
    return (data) => validate(data).errorMessage?.slice(0, MAX_MESSAGE_LENGTH);
  } catch (error) {
    warn(messageOf(error).slice(0, MAX_MESSAGE_LENGTH));
    return () => undefined;
  }
}
