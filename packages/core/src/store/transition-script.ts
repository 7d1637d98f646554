import admission from "./lua/lib/admission.lua";
import context from "./lua/lib/context.lua";
import effects from "./lua/lib/effects.lua";
import liveness from "./lua/lib/liveness.lua";
import moves from "./lua/lib/moves.lua";
import permits from "./lua/lib/permits.lua";
import tree from "./lua/lib/tree.lua";
import runTransitions from "./lua/run-transitions.lua";
import advanceGeneration from "./lua/transitions/advance-generation.lua";
import cancel from "./lua/transitions/cancel.lua";
import claimCall from "./lua/transitions/claim-call.lua";
import claimGeneration from "./lua/transitions/claim-generation.lua";
import createGeneration from "./lua/transitions/create-generation.lua";
import decideCall from "./lua/transitions/decide-call.lua";
import erase from "./lua/transitions/erase.lua";
import follow from "./lua/transitions/follow.lua";
import holdCall from "./lua/transitions/hold-call.lua";
import reconcile from "./lua/transitions/reconcile.lua";
import releaseCall from "./lua/transitions/release-call.lua";
import releaseGeneration from "./lua/transitions/release-generation.lua";
import reportProgress from "./lua/transitions/report-progress.lua";
import settleCall from "./lua/transitions/settle-call.lua";
import startCall from "./lua/transitions/start-call.lua";
import submitCalls from "./lua/transitions/submit-calls.lua";
import { script } from "./scripts.ts";
import type { TransitionName } from "./transitions.ts";

const TRANSITIONS: Record<TransitionName, string> = {
  advanceGeneration,
  cancel,
  claimCall,
  claimGeneration,
  createGeneration,
  decideCall,
  erase,
  follow,
  holdCall,
  reconcile,
  releaseCall,
  releaseGeneration,
  reportProgress,
  settleCall,
  startCall,
  submitCalls,
};

/** Lua builds its functions anew on each run, so a run defines only the transitions that it uses. */
const whereUsed = ([name, lua]: [string, string]): string => `if input.uses.${name} then\n${lua}\nend`;

/** The one script that changes records. Each part may use those before it, and the last runs a batch. */
export const TRANSITION_SCRIPT = script(
  "transitions",
  context,
  liveness,
  effects,
  tree,
  permits,
  moves,
  admission,
  ...Object.entries(TRANSITIONS).map(whereUsed),
  runTransitions,
);
