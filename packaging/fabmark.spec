# For Fedora and the RHEL family: rpmbuild -tb fabmark-VERSION.tar.gz [--without pmix]
%bcond_without pmix

Name:           fabmark
Version:        0.3.0
Release:        1%{?dist}
Summary:        Benchmark for network fabrics, built on libfabric
License:        No licence has been chosen
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libfabric) >= 1.17
BuildRequires:  pkgconfig(hwloc) >= 2.1
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(libevent_core) >= 2.1
BuildRequires:  pkgconfig(libcrypto)
%if %{with pmix}
BuildRequires:  pkgconfig(pmix)
%endif
# rpm finds the libraries by itself, but older releases of libfabric have the same soname.
Requires:       libfabric%{?_isa} >= 1.17
Suggests:       openssh-clients

%description
fabmark measures latency, bandwidth and message rate over any libfabric
provider, from two processes up to a cluster. It compares providers on the same
work, finds a cluster's bad host or link, and tells whether a result regressed.

%prep
%setup -q

%build
%if %{with pmix}
# pmix.pc may also add a run-time search path.
export PMIX_LIBS="$(pkg-config --libs-only-L --libs-only-l pmix)"
%endif
%configure --docdir=%{_docdir}/%{name} --with-pmix=%{?with_pmix:yes}%{!?with_pmix:no}
%make_build

%install
%make_install
cp -R README.md docs %{buildroot}%{_docdir}/%{name}

%check
./fabmark latency -p shm -n 1000

%files
%{_bindir}/fabmark
%{_mandir}/man[157]/fabmark*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/fabmark
%doc %{_docdir}/%{name}
