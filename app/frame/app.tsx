import { Component, type ReactNode } from "react";
import { Route, Switch, useLocation } from "wouter";
import { BoxesPage } from "../boxes/page.tsx";
import { InboxPage } from "../inbox/page.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Empty } from "../ui/states.tsx";
import { lazy } from "./lazy.tsx";
import type { AppRoute } from "./route.ts";
import { Shell } from "./shell.tsx";
import { words } from "./words.ts";

const t = words({
  missing: ["There is no such page", "找不到這個頁面", "ページが見つかりません"],
  home: ["Go to the inbox", "前往收件匣", "受信トレイへ"],
  broken: ["This page could not be shown", "無法顯示這個頁面", "このページを表示できませんでした"],
  why: [
    "The connection may have dropped, or the service was updated.",
    "可能是連線中斷，或服務已更新。",
    "接続が切れたか、サービスが更新された可能性があります。",
  ],
  reload: ["Reload", "重新載入", "再読み込み"],
});

const folders = import.meta.glob<AppRoute[]>("../*/routes.ts", { eager: true, import: "routes" });
const routes = Object.values(folders).flat();
const elementOf = ({ path, load }: AppRoute) => <Route key={path} path={path} component={lazy(load)} />;
const barePages = routes.filter(({ bare }) => bare).map(elementOf);
const framedPages = routes.filter(({ bare }) => !bare).map(elementOf);

class Boundary extends Component<{ place: string; children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };
  static getDerivedStateFromError = () => ({ hasFailed: true });

  override componentDidUpdate({ place }: { place: string }) {
    if (place !== this.props.place && this.state.hasFailed) this.setState({ hasFailed: false });
  }

  override render() {
    if (!this.state.hasFailed) return this.props.children;
    return (
      <Empty title={t.broken} text={t.why}>
        <Button onClick={() => location.reload()}>{t.reload}</Button>
      </Empty>
    );
  }
}

export function App() {
  const [place] = useLocation();
  return (
    <Boundary place={place}>
      <Switch>
        {barePages}
        <Route>
          <Shell>
            <Boundary place={place}>
              <Switch>
                <Route path="/" component={InboxPage} />
                <Route path="/boxes" component={BoxesPage} />
                {framedPages}
                <Empty title={t.missing}>
                  <ButtonLink href="/">{t.home}</ButtonLink>
                </Empty>
              </Switch>
            </Boundary>
          </Shell>
        </Route>
      </Switch>
    </Boundary>
  );
}
