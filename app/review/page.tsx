// A share link's page. For a web review the service leads on to the real page instead, unless that does not load.
import { Link2Off, Unplug } from "lucide-react";
import { useParams } from "wouter";
import { lazy } from "../frame/lazy.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Empty, WhenLoaded } from "../ui/states.tsx";
import { common } from "../ui/words.ts";
import { useRound } from "./link.ts";
import type { ReviewProps } from "./surface.ts";
import { t } from "./words.ts";
import { Workspace } from "./workspace.tsx";

const NotShown = (props: ReviewProps) => (
  <Workspace {...props}>
    <Empty icon={Unplug} title={t.notShown} text={t.notShownWhy}>
      <ButtonLink href={`/r/${props.token}`} opens="page">
        {common.retry}
      </ButtonLink>
      <ButtonLink href={`/r/${props.token}?open`} opens="tab">
        {t.openApart}
      </ButtonLink>
    </Empty>
  </Workspace>
);

const pages = {
  web: NotShown,
  box: lazy(() => import("./box.tsx")),
  design: lazy(() => import("../design/review.tsx")),
};

export default function ReviewPage() {
  const { token = "" } = useParams();
  const loaded = useRound(token);
  if (loaded.data) {
    const Page = pages[loaded.data.kind];
    return <Page token={token} round={loaded.data} />;
  }
  const code = loaded.error?.code;
  return (
    <main className="mk-alone">
      <h1 className="unseen">{t.review}</h1>
      {code === "expired" && (
        <Empty icon={Link2Off} title={t.over} text={t.overWhy}>
          <ButtonLink href={`/signin?next=${encodeURIComponent(location.pathname)}`} opens="page">
            {t.signIn}
          </ButtonLink>
        </Empty>
      )}
      {code === "not_found" && <Empty icon={Link2Off} title={t.unknown} text={t.unknownWhy} />}
      {code !== "expired" && code !== "not_found" && <WhenLoaded from={loaded}>{() => null}</WhenLoaded>}
    </main>
  );
}
